#include "adapters/cli/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <limits>

#include "adapters/base/text.hpp"
#include "adapters/cli/commands.hpp"
#include "adapters/cli/output.hpp"

namespace relight::cli {
namespace {

CLI::Validator at_least(int least) { return CLI::Range(least, std::numeric_limits<int>::max()).description(""); }

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "relight " RELIGHT_VERSION);
    app_.footer(
        "Exit status: 0 done, 1 the submission or its driver failed, 2 bad input with nothing written,\n"
        "3 not settled yet. `relight help COMMAND` shows an example.");
    app_.require_subcommand(0, 1);  // an id may be a command's name
    app_.add_subcommand("submit", "Submit an application; takes spark-submit's arguments");

    add_apply_options(add_writer("apply", "Submit the SparkApplications of an operator's manifest", apply,
                                 "relight apply -f pi.yaml --id nightly-2026-01-31 --wait"));

    CLI::App& recovering =
        add_writer("recover", "Settle interrupted submissions, and judge what stock Spark left behind", recover,
                   "relight recover -n etl --resume-window 5m");
    add_recovery_options(recovering);
    recovering.add_flag("--dry-run", flags_.recovery.dry_run, "Print each action with its reason, and write nothing");
    add_output(recovering);

    CLI::App& serving = add_writer("serve", "Recover continuously, record outcomes, and take submissions over HTTP",
                                   serve, "relight serve -n etl --listen 127.0.0.1:8080");
    add_recovery_options(serving);
    add_serve_options(serving, flags_.serve);

    add_output(add_target(
        add_server(add("status", "Show a submission and its timeline", status, "relight status nightly-2026-01-31")),
        true));
    add_target(add_server(add_writer("wait", "Wait for a driver to end, and exit with its outcome", wait,
                                     "relight wait nightly-2026-01-31")));
    add_log_options(
        add_target(add_server(add("logs", "Print a driver's or an executor's log, or the tail that was kept", logs,
                                  "relight logs -f --tail 100 etl:pi-5f1c09a2b7d3e846-driver"))));
    CLI::App& comparing = add_target(
        add_server(add("diff", "Show how a run differs from another", diff, "relight diff nightly-2026-01-31")), true);
    comparing.add_option("BASELINE", flags_.baseline, "The other's ID. Default: the application's last success");
    add_output(comparing);
    CLI::App& cancelling = add_server(add_writer("cancel", "Cancel submissions, and delete their drivers and executors",
                                                 cancel, "relight cancel nightly-2026-01-31 -n etl"));
    cancelling.add_option("ID", flags_.targets,
                          "Ids, pods or application ids. With none, what is unfinished and matches the filters");
    add_filters(cancelling);
    cancelling.add_flag("--dry-run", flags_.dry_run, "Print what would be cancelled, and write nothing");
    add_output(cancelling);

    CLI::App& checking = add("doctor", "Say what will and won't work on this cluster, and print the Roles to grant",
                             doctor, "relight doctor -n etl --service-account spark > roles.yaml");
    checking.add_option("--service-account", flags_.service_account, "The drivers' ServiceAccount (default)")
        ->type_name("NAME");
    checking.add_flag("--applications", flags_.serve.applications, "Also check what `serve --applications` needs");
    checking.add_flag("--kubernetes-auth", flags_.serve.kubernetes_auth,
                      "Also check what `serve --kubernetes-auth` needs");
    add_output(checking);

    add_history_options(add_server(add("history", "List submissions, newest first, or sum them up", history,
                                       "relight history -n etl --state failed,lost --since 7d")));

    CLI::App& querying = add_with_journal("sql", "Run one read-only statement over the journal's views", sql,
                                          "relight sql \"SELECT state, count(*) FROM submissions GROUP BY state\"");
    querying
        .add_option("STATEMENT", flags_.statement, "A SELECT from submissions, events or objects; - is standard input")
        ->required();
    add_rows_output(querying);

    add_with_journal("backup", "Copy the journal, even while it is in use", backup,
                     "relight backup journal-2026-01-31.db")
        .add_option("FILE", flags_.backup_file, "The copy, which must not exist yet")
        ->required();
  }

  void run(const std::vector<std::string>& words) {
    try {
      app_.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::ParseError& error) {
      refuse_unknown_word(words);
      if (error.get_exit_code() != 0) throw BadInput(std::string(error.what()) + "; see `relight --help`");
      app_.exit(error);
      return;
    }
    if (!chosen_) throw BadInput("name a command; `relight --help` lists them");
    chosen_(flags_);
  }

 private:
  using Command = void (*)(const Flags&);

  // CLI11 only lists the words that it has left over, backwards.
  void refuse_unknown_word(const std::vector<std::string>& words) {
    const auto refuse = [](const std::string& word, const std::string& what, const std::vector<std::string>& known,
                           const std::string& help) {
      throw BadInput(fmt::format("\"{}\" is not {}{}\n`relight help{}` lists them", abridged(word), what,
                                 did_you_mean(abridged(word), known), help));
    };
    std::vector<std::string> known;
    if (app_.get_subcommands().empty()) {
      for (const CLI::App* command : app_.get_subcommands({})) known.push_back(command->get_name());
      const auto name = std::ranges::find_if(words, [](const std::string& word) { return !word.starts_with('-'); });
      if (name != words.end()) refuse(*name, "a command", known, "");
    }
    const CLI::App& command = app_.get_subcommands().empty() ? app_ : *app_.get_subcommands().front();
    known.clear();
    for (const CLI::Option* option : command.get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
    const std::string name = &command == &app_ ? "" : " " + command.get_name();
    for (const std::string& word : app_.remaining(true)) {
      if (!word.starts_with('-') || word == "--") continue;
      const std::string option = word.substr(0, word.find('='));
      if (command.get_option_no_throw(option))
        throw BadInput(fmt::format("options go after the command: `relight{} {} ...`", name, option));
      refuse(option, "an option of `relight" + name + "`", known, name);
    }
  }

  CLI::App& add_with_journal(const char* name, const char* purpose, Command command, const std::string& example) {
    CLI::App& added = *app_.add_subcommand(name, purpose);
    added.footer("Example:\n  " + example)->callback([this, command] { chosen_ = command; });
    added.add_option("--journal", flags_.journal, "Default: $RELIGHT_JOURNAL, else under $XDG_STATE_HOME")
        ->type_name("FILE");
    return added;
  }

  CLI::App& add(const char* name, const char* purpose, Command command, const std::string& example) {
    CLI::App& added = add_with_journal(name, purpose, command, example);
    auto* some = added.add_option("-n,--namespace", flags_.namespaces, "Only this namespace; may be repeated");
    some->allow_extra_args(false)->type_name("NAME");
    added.add_flag("-A,--all-namespaces", flags_.all_namespaces, "Every namespace")->excludes(some);
    added.add_option("--kubeconfig", flags_.kubeconfig, "Default: $KUBECONFIG, else ~/.kube/config, else in-cluster")
        ->type_name("FILE");
    added.add_option("--context", flags_.context, "The kubeconfig's context")->type_name("NAME");
    return added;
  }

  CLI::App& add_server(CLI::App& command) {
    command
        .add_option("--server", flags_.server,
                    "Ask this daemon, with the kubeconfig's credentials. Default: $RELIGHT_SERVER")
        ->type_name("URL");
    command
        .add_option("--server-ca", flags_.server_ca,
                    "Its authority. Default: $RELIGHT_SERVER_CA, else the cluster's and the system's")
        ->type_name("FILE");
    return command;
  }

  // For a command that may be the one to see a driver end.
  CLI::App& add_writer(const char* name, const char* purpose, Command command, const std::string& example) {
    CLI::App& added = add(name, purpose, command, example);
    added
        .add_option("--log-tail", flags_.log_tail,
                    "How much of a failed driver's log to keep. Default: $RELIGHT_LOG_TAIL, else 16Ki")
        ->type_name("BYTES");
    return added;
  }

  void add_recovery_options(CLI::App& command) {
    const auto add_duration = [&](const char* name, std::optional<std::string>& value, const char* purpose) {
      command.add_option(name, value, purpose)->type_name("DURATION");
    };
    add_duration("--resume-window", flags_.recovery.resume_window, "Roll back what was accepted longer ago (10m)");
    add_duration("--grace", flags_.recovery.grace, "Judge no foreign driver that is younger (2m)");
    command.add_option("--repair", flags_.recovery.repair, "Act on these verdicts, instead of only reporting them")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::IsMember({"gates", "orphans"}));
    command.add_option("--selector", flags_.recovery.selector,
                       "Record and judge only the foreign drivers with these labels");
    command.add_option("--max-repairs", flags_.recovery.max_repairs, "At most this many an hour (100)")
        ->check(CLI::NonNegativeNumber.description(""));
    add_duration("--delete-ended-after", flags_.recovery.delete_ended_after, "Delete drivers this long after they end");
    command
        .add_option("--retain", flags_.recovery.retain,
                    "Remove history this long after its end (90d), or keep it forever")
        ->type_name("DURATION|forever");
  }

  void add_filters(CLI::App& command) {
    HistoryFlags& history = flags_.history;
    const auto add_filter = [&](const std::string& name, const char* type, const char* purpose) {
      const auto take = [&history, name](const std::string& text) { history.conditions.emplace_back(name, text); };
      return command.add_option("--" + name)->each(take)->description(purpose)->type_name(type);
    };
    add_filter("state", "STATE,...", "In any of these states")->take_all();
    add_filter("cause", "CAUSE,...", "Ended for any of these causes, such as out_of_memory")->take_all();
    add_filter("app", "GLOB", "With an application name like this");
    add_filter("id", "GLOB", "With an id like this");
    add_filter("user", "NAME", "By this actor, with or without its @host, or for this proxy user");
    add_filter("label", "KEY[=VALUE],...", "With all of these labels on the driver")->take_all();
    add_filter("origin", "ORIGIN,...", "From any of cli, api, manifest, resource and foreign")->take_all();
    add_filter("since", "TIME", "Accepted then or later: 2h (ago), 2026-01-31 (UTC) or RFC 3339");
    add_filter("until", "TIME", "Accepted before then");
    command.add_flag("--recovered", history.recovered, "Taken over from a process that died");
    command.add_flag("--unfinished", history.unfinished, "Queued, starting or running, by the journal");
  }

  void add_history_options(CLI::App& command) {
    HistoryFlags& history = flags_.history;
    add_filters(command);
    command.add_option("--limit", flags_.limit, "At most this many rows")->check(at_least(0));
    auto* summary = command.add_flag("--summary", history.summary, "Counts, failure rate, causes, times and cost");
    command.add_option("--by", history.by, "app (the default), namespace, day, user, cause or label:KEY")
        ->type_name("GROUP")
        ->needs(summary);
    add_rows_output(command);
  }

  void add_log_options(CLI::App& command) {
    command.add_flag("-f,--follow", flags_.log.follow, "Keep printing until it ends");
    command.add_option("--tail", flags_.log.tail, "Only the last N lines")->type_name("N")->check(at_least(0));
    command.add_option("--executor", flags_.log.executor, "That executor's log, while it has a pod")
        ->type_name("N")
        ->check(at_least(1));
  }

  void add_apply_options(CLI::App& command) {
    command.add_option("-f,--filename", flags_.apply.files, "YAML or JSON; - is standard input; may be repeated")
        ->required()
        ->allow_extra_args(false)
        ->type_name("FILE");
    command.add_option("--id", flags_.apply.id, "The submission's id, so that a repeat starts no second driver");
    command.add_flag("--dry-run", flags_.apply.dry_run, "Print each plan, redacted, and write nothing");
    command.add_flag("--wait", flags_.apply.wait, "Wait for the drivers to end, and exit with their outcome");
    command.add_flag("--strict", flags_.apply.strict, "Refuse a manifest that has anything which would be ignored");
    add_site_options(command, flags_.apply.site);
  }

  static void add_site_options(CLI::App& command, app::SiteFlags& flags) {
    command
        .add_option("--ingress-url-format", flags.ingress_url_format,
                    "Give each Kubeflow application's UI an Ingress there, such as {{$appName}}.example.com")
        ->type_name("URL");
    command.add_option("--ingress-class-name", flags.ingress_class_name, "The class of Kubeflow's Ingresses")
        ->type_name("NAME");
    command
        .add_option("--kube-scheduler-names", flags.kube_scheduler_names,
                    "The values of batchScheduler that get a PodGroup of the scheduler plugins")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("NAMES");
  }

  static void add_serve_options(CLI::App& command, app::ServeFlags& flags) {
    const auto add_value = [&](const char* name, auto& value, const char* type, const char* purpose) {
      return command.add_option(name, value, purpose)->type_name(type);
    };
    add_value("--listen", flags.listen, "HOST:PORT", "Where the HTTP API is (127.0.0.1:8080)");
    add_value("--probe-listen", flags.probe_listen, "HOST:PORT", "Also serve probes and metrics there, to anyone");
    auto* certificate = add_value("--tls-cert", flags.tls_cert, "FILE", "Serve HTTPS with this PEM chain");
    certificate->needs(add_value("--tls-key", flags.tls_key, "FILE", "Its PEM key")->needs(certificate));
    add_value("--client-ca", flags.client_ca, "FILE", "Require a certificate that this signed")->needs(certificate);
    add_value("--token-file", flags.token_file, "FILE", "Require this token, as Bearer or as a Basic password");
    auto* reviewed = command.add_flag("--kubernetes-auth", flags.kubernetes_auth,
                                      "Take Kubernetes tokens and certificates, and let its RBAC decide");
    command
        .add_flag("--allow-unauthenticated", flags.allow_unauthenticated,
                  "Admit anyone, not only this user and root on loopback")
        ->excludes(reviewed);
    command.add_flag("--allow-token-without-tls", flags.allow_token_without_tls, "Even beyond loopback");
    add_value("--allow-host", flags.allowed_hosts, "NAME", "On loopback, accept this Host too; may be repeated")
        ->allow_extra_args(false);
    add_value("--spark-version", flags.spark_version, "VERSION",
              "The Spark of requests that name none (the newest tested)");
    add_value("--drain-timeout", flags.drain_timeout, "DURATION", "How long SIGTERM waits for work in flight (20s)");
    command.add_flag("--applications", flags.applications,
                     "Reconcile both operators' SparkApplications, and schedules");
    add_value("--wait-for-quota", flags.wait_for_quota, "DURATION", "How long a resource may wait for quota (1h)");
    add_site_options(command, flags.site);
    add_value("--lease", flags.lease, "NAMESPACE/NAME", "Reconcile resources only while holding this Lease");
    command.add_flag("--spark-clusters", flags.spark_clusters, "Reconcile Apache's SparkCluster resources too");
    command.add_option("--log-format", flags.log_format, "The log's form")->check(CLI::IsMember({"text", "json"}));
  }

  CLI::App& add_target(CLI::App& command, bool takes_name = false) {
    command
        .add_option("ID", flags_.target,
                    std::string("A submission's id, [namespace:]pod or application id") +
                        (takes_name ? ", or an application's name" : ""))
        ->required();
    return command;
  }

  void add_output(CLI::App& command) {
    command.add_option("-o,--output", flags_.output, "The output's form")->check(CLI::IsMember({"text", "json"}));
  }

  void add_rows_output(CLI::App& command) {
    command.add_option("-o,--output", flags_.output, "The output's form")
        ->check(CLI::IsMember({"text", "json", "jsonl", "csv"}));
  }

  CLI::App app_{"Submits Spark applications to Kubernetes: all or nothing, with no JVM.", "relight"};
  Flags flags_;
  Command chosen_ = nullptr;
};

}  // namespace

// spark-submit's grammar is not CLI11's: everything after the main resource is the application's.
int run(const std::vector<std::string>& words) {
  const bool as_spark_submit = !words.empty() && std::filesystem::path(words.front()).filename() == "spark-submit";
  std::vector<std::string> rest(words.begin() + (words.empty() ? 0 : 1), words.end());
  if (!as_spark_submit && !rest.empty() && rest.front() == "help") {
    std::erase(rest, "help");
    rest.resize(std::min<std::size_t>(rest.size(), 1));
    rest.emplace_back("--help");
  }
  app::log_lock_stalls();
  return exit_status_of(as_spark_submit, [&] {
    if (as_spark_submit) return submit(rest);
    if (!rest.empty() && rest.front() == "submit") return submit({rest.begin() + 1, rest.end()});
    CommandLine().run(rest);
  });
}

}  // namespace relight::cli

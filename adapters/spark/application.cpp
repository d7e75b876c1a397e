#include "adapters/spark/application.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "adapters/base/duration.hpp"
#include "adapters/spark/inputs.hpp"
#include "adapters/spark/java_text.hpp"
#include "adapters/spark/launch_files.hpp"
#include "adapters/spark/local_files.hpp"
#include "adapters/spark/precedence.hpp"
#include "adapters/spark/redaction.hpp"
#include "adapters/spark/resolve_phases.hpp"
#include "adapters/spark/steps/steps.hpp"
#include "adapters/spark/validation.hpp"
#include "relight/error.hpp"

namespace relight::spark {
namespace {

bool is_for_kubernetes(const Arguments& arguments, const Settings& settings) {
  using Action = Arguments::Action;
  if (arguments.action == Action::version || arguments.action == Action::help) return false;
  if (!settings.raw("spark.master").value_or("").starts_with("k8s")) return false;
  if (arguments.action != Action::submit) return true;
  // Spark's own scripts put these first, and their options after.
  for (const char* script : {"pyspark-shell-main", "sparkr-shell-main", "run-example"}) {
    if (arguments.options_end == 0 && arguments.main_resource == script) return false;
  }
  const std::string mode = settings.raw("spark.submit.deployMode").value_or("client");
  if (mode != "client" && mode != "cluster") refuse_value("--deploy-mode", mode, "client or cluster");
  return mode == "cluster";
}

// Real Spark knows none of Relight's options, so it would go ahead and do something other than was asked.
void refuse_inapplicable_options(const Arguments& arguments, bool on_kubernetes) {
  if (arguments.action == Arguments::Action::version || arguments.action == Arguments::Action::help) return;
  if (arguments.dry_run && arguments.action != Arguments::Action::submit)
    throw BadInput("--dry-run cannot go with --status or --kill");
  if (!on_kubernetes && (arguments.dry_run || arguments.ns || arguments.context || arguments.kubeconfig)) {
    throw BadInput(
        "--dry-run, --namespace, --context and --kubeconfig need --master k8s://... and --deploy-mode cluster");
  }
}

std::string server_of(const std::string& master) {
  constexpr std::string_view expected = "k8s://https://HOST:PORT";
  if (!master.starts_with("k8s://")) refuse_value("--master", master, expected);
  std::string url = master.substr(6);
  if (url.find("://") == url.npos) url.insert(0, "https://");
  const std::string scheme = lower_case(url.substr(0, url.find("://")));
  if ((scheme != "https" && scheme != "http") || url.ends_with("://") || url.find_first_of(" \t\n") != url.npos) {
    refuse_value("--master", master, expected);
  }
  return url;
}

void take_connection(Application& application, const Settings& settings) {
  application.server = server_of(*settings.raw("spark.master"));
  application.context = settings.text("spark.kubernetes.context");
  if (application.context == "") application.context.reset();
  const Properties auth = settings.with_prefix("spark.kubernetes.authenticate.submission.");
  if (auth.contains("oauthToken") && auth.contains("oauthTokenFile")) {
    throw BadInput("give only one of spark.kubernetes.authenticate.submission.oauthToken and .oauthTokenFile");
  }
  application.submission_auth.insert(auth.begin(), auth.end());
  application.trust_certificates = settings.flag("spark.kubernetes.trust.certificates").value_or(false);
  const auto timeout = [&](std::string_view key) {
    const auto millis = settings.integer(key);
    return millis > 0 ? std::optional(Millis(*millis)) : std::nullopt;
  };
  application.connection_timeout = timeout("spark.kubernetes.submission.connectionTimeout");
  application.request_timeout = timeout("spark.kubernetes.submission.requestTimeout");
  application.wait = settings.flag("spark.kubernetes.submission.waitAppCompletion").value_or(true);
}

std::optional<Millis> kill_grace_in(const Settings& settings) {
  constexpr std::string_view key = "spark.kubernetes.appKillPodDeletionGracePeriod";
  const auto grace = settings.text(key);
  if (!grace) return std::nullopt;
  return parse_duration(parse_integer(*grace) ? *grace + "s" : lower_case(*grace), key);
}

void take_conf_config_maps(Application& application, const Settings& settings) {
  std::vector<std::string>& maps = application.conf_config_maps;
  for (const std::string& name : split_list(settings.text("spark.relight.confConfigMap").value_or(""))) {
    check_dns_subdomain(name, "spark.relight.confConfigMap");
    if (std::find(maps.begin(), maps.end(), name) == maps.end()) maps.push_back(name);
  }
  if (!maps.empty() && settings.flag("spark.kubernetes.executor.disableConfigMap") == true) {
    application.warnings.emplace_back(
        "executors will not get the files of spark.relight.confConfigMap, because "
        "spark.kubernetes.executor.disableConfigMap is true");
  }
}

void warn_of_readiness_probe(Application& application, const Inputs& inputs) {
  constexpr std::string_view publish_key = "spark.kubernetes.driver.service.publishNotReadyAddresses";
  const Json& containers = field(inputs.files.driver_template, {"spec", "containers"});
  const auto has_probe = [](const Json& container) { return container.contains("readinessProbe"); };
  if (inputs.settings.flag(publish_key) != true && std::any_of(containers.begin(), containers.end(), has_probe)) {
    application.warnings.push_back(
        fmt::format("the driver's template has a readiness probe, and until it passes executors cannot find the driver "
                    "in DNS; set {}=true",
                    publish_key));
  }
}

void choose_renderer(Application& application, const Inputs& inputs, const Host& host) {
  const auto renderer = inputs.settings.one_of("spark.relight.renderer", {"auto", "native", "spark"});
  application.needs_spark = renderer == "spark" ? "spark.relight.renderer is spark" : why_spark_is_needed(inputs, host);
  if (!application.needs_spark) return;
  const auto refusal = [&](std::string_view obstacle) {
    return BadInput(
        fmt::format("real Spark has to build this submission, because {}; {}", *application.needs_spark, obstacle));
  };
  if (!inputs.files.local.files.empty())
    throw refusal(fmt::format("so set {}, through which it sends local files", upload_path_key));
  if (!host.may_run_spark) throw refusal("only `relight submit` runs it");
  if (renderer == "native") throw refusal("but spark.relight.renderer is native");
  if (!application.spark_home) throw refusal("but none is installed: set SPARK_HOME to a folder with bin/spark-class");
  if (const auto installed = installed_version(host); installed && installed->line != inputs.version.line) {
    application.warnings.push_back(
        fmt::format("spark.relight.sparkVersion asks for {}, but the installed Spark builds this submission, for {}",
                    inputs.version.spark, installed->spark));
  }
}

void take_spark_words(Inputs& inputs, const Arguments& arguments, const std::vector<std::string>& more_confs) {
  const auto cut = arguments.for_spark.begin() + static_cast<std::ptrdiff_t>(arguments.options_end);
  inputs.spark_options.assign(arguments.for_spark.begin(), cut);
  inputs.spark_operands.assign(cut, arguments.for_spark.end());
  for (const std::string& conf : more_confs) inputs.spark_options.insert(inputs.spark_options.end(), {"--conf", conf});
}

StartNames made_up_names() { return {std::string(16, '0'), "spark-" + std::string(32, '0')}; }

// Only warnings, since stock Spark submits these, and an application may set other values or start no executor.
void rehearse_executor(Application& application, const Inputs& inputs, const Redactor& redactor) {
  if (inputs.settings.raw("spark.kubernetes.driver.master").value_or("").starts_with("local")) return;
  ExecutorSketch sketch = sketch_executor(inputs, application.job.ns, made_up_names());
  for (const std::string& fault : sketch.faults)
    application.warnings.push_back("no executor can be created: " + redactor.message(fault));
  for (const Json& volume : field(sketch.pod.body, {"spec", "volumes"})) {
    const std::string& claim = text_field(volume, {"persistentVolumeClaim", "claimName"});
    if (!claim.empty()) application.job.executor_claims.push_back(claim);
  }
  if (application.job.wait_for_quota > Millis(0)) {
    InitialExecutors& executors =
        application.job.initial_executors = {initial_executors(inputs.settings), sketch.claims};
    executors.each.push_back(sketch.pod);
    if (inputs.settings.flag("spark.kubernetes.executor.disableConfigMap") != true)
      executors.once.push_back({core_collection(application.job.ns, "configmaps")});
  }
  if (sketch.faults.empty()) application.executor = std::move(sketch.pod);
}

}  // namespace

Application resolve(const Arguments& arguments, const Host& host, Rehearsal rehearsal) {
  Application application;
  GatheredSettings gathered = gather_settings(arguments, host, application.warnings);
  Inputs inputs{.version = choose_version(gathered.settings, host, application.warnings),
                .settings = std::move(gathered.settings)};
  application.spark_version = inputs.version.spark;
  application.scala_version = inputs.version.scala;
  const auto home = host.environment.get("SPARK_HOME");
  if (home && host.exists(host.working_directory / *home / "bin/spark-class"))
    application.spark_home = host.working_directory / *home;

  application.on_kubernetes = is_for_kubernetes(arguments, inputs.settings);
  refuse_inapplicable_options(arguments, application.on_kubernetes);
  if (arguments.action != Arguments::Action::version)
    refuse_what_only_spark_would_see(arguments, inputs.settings, application.on_kubernetes, host);
  if (!application.on_kubernetes) {
    application.warnings.clear();
    return application;
  }
  take_connection(application, inputs.settings);
  if (arguments.action != Arguments::Action::submit) {
    application.job.ns = inputs.settings.text("spark.kubernetes.namespace").value_or("");
    if (arguments.action == Arguments::Action::kill) application.kill_grace = kill_grace_in(inputs.settings);
    return application;
  }

  inputs.settings.values["spark.master"] = "k8s://" + application.server;
  const Redactor redactor(inputs.settings);
  redactor.hiding_in_refusal([&] {
    prepare_submission(inputs, arguments, host, application.warnings);
    inputs.files = read_client_files(inputs, host, application.warnings);
    take_spark_words(inputs, arguments, gathered.unseen_by_spark);
    application.job = describe_job(inputs, arguments.wait_for_quota);
    take_conf_config_maps(application, inputs.settings);
    warn_of_readiness_probe(application, inputs);
    choose_renderer(application, inputs, host);
    if (!application.needs_spark && rehearsal == Rehearsal::yes)
      validate(run_steps(inputs, application.job.ns, made_up_names(), Instant(), application.warnings));
  });
  if (arguments.executors_are_pods) rehearse_executor(application, inputs, redactor);
  application.inputs = std::make_shared<const Inputs>(std::move(inputs));
  return application;
}

}  // namespace relight::spark

#include "adapters/spark/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "adapters/base/text.hpp"
#include "adapters/spark/java_text.hpp"
#include "relight/error.hpp"

namespace relight::spark {
namespace {

struct Option {
  std::string_view name;
  std::string_view value;  // empty for a switch
  std::string_view help;
  std::string_view alias;
  std::string_view same_as_conf;
};

constexpr auto spark_options = std::to_array<Option>({
    {"--master", "URL", "k8s://https://HOST:PORT. Any other master goes to the real spark-submit"},
    {"--deploy-mode", "MODE", "cluster. The default, client, goes to the real spark-submit"},
    {"--class", "NAME", "The main class of a Java or Scala application"},
    {"--name", "NAME", "The application's name"},
    {"--conf", "KEY=VALUE", "Any Spark setting, spark.relight.* included", "-c"},
    {"--properties-file", "FILE", "Settings, in place of spark-defaults.conf"},
    {"--load-spark-defaults", "", "Read spark-defaults.conf underneath that file (Spark 4.0 and later)"},
    {"--jars", "URIS", "Jars for the driver and the executors, comma-separated"},
    {"--py-files", "URIS", "Files for the PYTHONPATH"},
    {"--files", "URIS", "Files for each executor's working directory"},
    {"--archives", "URIS", "Archives to unpack there"},
    {"--packages", "LIST", "Maven coordinates of jars, which the driver fetches"},
    {"--exclude-packages", "LIST", "GROUP:ARTIFACT pairs to leave out of those"},
    {"--repositories", "URLS", "More Maven repositories"},
    {"--driver-memory", "SIZE", "Such as 1024m or 2g", "", "spark.driver.memory"},
    {"--driver-cores", "N", "The driver's cores"},
    {"--driver-java-options", "TEXT", "Options for the driver's JVM", "", "spark.driver.extraJavaOptions"},
    {"--driver-class-path", "PATH", "Put before the driver's class path", "", "spark.driver.extraClassPath"},
    {"--driver-default-class-path", "PATH", "Put after that", "", "spark.driver.defaultExtraClassPath"},
    {"--driver-library-path", "PATH", "The driver's native libraries", "", "spark.driver.extraLibraryPath"},
    {"--executor-memory", "SIZE", "Each executor's memory"},
    {"--executor-cores", "N", "Each executor's cores"},
    {"--num-executors", "N", "How many executors to start"},
    {"--proxy-user", "NAME", "The user to impersonate"},
    {"--principal", "NAME", "The Kerberos principal"},
    {"--keytab", "FILE", "Its keytab"},
    {"--queue", "NAME", "Ignored on Kubernetes"},
    {"--total-executor-cores", "N", "Ignored on Kubernetes"},
    {"--supervise", "", "Ignored on Kubernetes"},
    {"--remote", "URL", "A Spark Connect server; goes to the real spark-submit"},
    {"--status", "NAMESPACE:POD", "Show drivers; the name may end in *"},
    {"--kill", "NAMESPACE:POD", "Delete drivers; the name may end in *"},
    {"--verbose", "", "Say more", "-v"},
    {"--version", "", "Print the Spark version that is rendered for"},
    {"--help", "", "Print this", "-h"},
});

constexpr auto relight_options = std::to_array<Option>({
    {"--dry-run", "", "Print the objects, with secrets hidden, and create nothing"},
    {"--journal", "FILE", "The journal. Default: RELIGHT_JOURNAL, else under XDG_STATE_HOME"},
    {"--log-tail", "BYTES", "How much of a failed driver's log to keep. Default: RELIGHT_LOG_TAIL, else 16Ki"},
    {"--kubeconfig", "FILE", "Default: KUBECONFIG, else ~/.kube/config, else the pod's own account"},
    {"--context", "NAME", "The kubeconfig's context"},
    {"--namespace", "NAME", "Overrides spark.kubernetes.namespace", "-n"},
    {"--output", "json", "The format of --dry-run", "-o"},
});

std::vector<std::string> option_names() {
  std::vector<std::string> names;
  names.reserve(spark_options.size() + relight_options.size());
  for (const Option& option : spark_options) names.emplace_back(option.name);
  for (const Option& option : relight_options) names.emplace_back(option.name);
  return names;
}

// Spark's own scripts run these through spark-submit, with options that only they know.
constexpr std::array<std::string_view, 4> classes_with_own_options{
    "org.apache.spark.repl.Main", "org.apache.spark.sql.hive.thriftserver.SparkSQLCLIDriver",
    "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2",
    "org.apache.spark.sql.connect.service.SparkConnectServer"};

const Option* find_option(const auto& options, std::string_view name) {
  const auto found = std::find_if(options.begin(), options.end(), [&](const Option& option) {
    return option.name == name || (!name.empty() && option.alias == name);
  });
  return found == options.end() ? nullptr : &*found;
}

void take_relight_option(Arguments& arguments, std::string_view name, const std::string& value) {
  if (name == "--dry-run") {
    if (!value.empty()) throw BadInput("--dry-run takes no value");
    arguments.dry_run = true;
  }
  if (name == "--journal") arguments.journal = value;
  if (name == "--log-tail") arguments.log_tail = value;
  if (name == "--kubeconfig") arguments.kubeconfig = value;
  if (name == "--context") arguments.context = value;
  if (name == "--namespace") arguments.ns = value;
  if (name == "--output" && value != "json") throw BadInput(fmt::format("-o takes json, not \"{}\"", value));
}

void take_spark_option(Arguments& arguments, const Option& option, const std::string& value) {
  using Action = Arguments::Action;
  if (option.name == "--conf") {
    const std::size_t equals = value.find('=');
    if (equals == value.npos) {
      // What follows a blank or a colon may be a secret.
      throw BadInput(
          fmt::format("--conf takes KEY=VALUE, but \"{}\" has no =", value.substr(0, value.find_first_of(" :"))));
    }
    arguments.confs.emplace_back(value.substr(0, equals), value.substr(equals + 1));
    return;
  }
  arguments.options[std::string(option.name)] = value;
  if (!option.same_as_conf.empty()) arguments.confs.emplace_back(option.same_as_conf, value);
  if (option.name == "--verbose") arguments.verbose = true;
  if (option.name == "--version") arguments.action = Action::version;
  if (option.name == "--help") arguments.action = Action::help;
  if (option.name == "--status" || option.name == "--kill") {
    if (arguments.action != Action::submit) throw BadInput("give only one of --status and --kill");
    arguments.action = option.name == "--kill" ? Action::kill : Action::status;
    arguments.target = value;
  }
}

bool has_own_options(const Arguments& arguments) {
  return std::ranges::count(classes_with_own_options, find_text(arguments.options, "--class").value_or("")) > 0;
}

// Takes the option at `at`, and says how many words it had. None if that is no option of ours or Spark's.
std::size_t take_option(Arguments& arguments, const std::vector<std::string>& words, std::size_t at) {
  const std::string& word = words[at];
  const std::size_t equals = word.find('=');
  const bool joined = word.starts_with("--") && equals < word.size() - 1 && word.find('\n') == word.npos;
  const std::string name = joined ? word.substr(0, equals) : word;
  const Option* own = find_option(relight_options, name);
  const Option* option = own ? own : find_option(spark_options, name);
  if (!option || (option->name == "--help" && has_own_options(arguments))) return 0;
  const std::size_t count = joined || option->value.empty() ? 1 : 2;
  if (at + count > words.size()) throw BadInput(fmt::format("{} needs a value: {}", name, option->value));
  const std::string value = joined ? word.substr(equals + 1) : count == 2 ? words[at + 1] : "";
  if (own) {
    take_relight_option(arguments, own->name, value);
  } else {
    take_spark_option(arguments, *option, value);
    for (std::size_t taken = 0; taken < count; ++taken) arguments.for_spark.push_back(words[at + taken]);
  }
  return count;
}

// Spark's launch script drops carriage returns, which is what lets a script saved with CRLF work.
std::vector<std::string> cleaned_words(const std::vector<std::string>& words) {
  std::vector<std::string> cleaned;
  for (const std::string& word : words) {
    if (!is_utf8(word)) throw BadInput(fmt::format("argument {} is not UTF-8", cleaned.size() + 1));
    cleaned.push_back(replace_all(word, "\r", ""));
  }
  return cleaned;
}

std::string options_table(const auto& options) {
  std::string table;
  for (const Option& option : options) {
    const std::string spelling =
        fmt::format("{}{}{} {}", option.alias, option.alias.empty() ? "" : ", ", option.name, option.value);
    table += fmt::format("  {:<34}{}\n", spelling, option.help);
  }
  return table;
}

}  // namespace

Arguments parse_arguments(const std::vector<std::string>& words) {
  if (words.empty()) throw BadInput("no arguments were given; --help lists them");
  const std::vector<std::string> cleaned = cleaned_words(words);
  Arguments arguments;
  std::size_t at = 0;
  while (at < cleaned.size()) {
    if (const std::size_t count = take_option(arguments, cleaned, at)) {
      at += count;
      if (arguments.action == Arguments::Action::help || arguments.action == Arguments::Action::version)
        return arguments;
    } else if (has_own_options(arguments)) {
      arguments.for_spark.push_back(cleaned[at++]);
    } else if (cleaned[at].starts_with('-')) {
      const std::string name = cleaned[at].substr(0, cleaned[at].find_first_of("= "));
      throw BadInput(fmt::format("Unrecognized option: {}{}; --help lists the options{}", name,
                                 name == cleaned[at] ? "" : "...", did_you_mean(abridged(name), option_names())));
    } else {
      break;
    }
  }
  arguments.options_end = arguments.for_spark.size();
  if (at < cleaned.size()) {
    const auto resource = cleaned.begin() + static_cast<std::ptrdiff_t>(at);
    arguments.main_resource = *resource;
    arguments.application_arguments.assign(resource + 1, cleaned.end());
    arguments.for_spark.insert(arguments.for_spark.end(), resource, cleaned.end());
  }
  return arguments;
}

std::string usage() {
  return fmt::format("Spark's options:\n{}\nRelight's options:\n{}", options_table(spark_options),
                     options_table(relight_options));
}

}  // namespace relight::spark

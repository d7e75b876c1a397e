#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "adapters/base/text.hpp"
#include "adapters/spark/java_text.hpp"
#include "adapters/spark/resolve_phases.hpp"
#include "adapters/spark/uri.hpp"
#include "relight/error.hpp"

namespace relight::spark {
namespace {

void require_positive_count(std::string_view name, const std::optional<std::string>& value) {
  const auto count = value ? parse_integer(*value) : 1;
  if (count < 1 || !std::in_range<std::int32_t>(*count)) refuse_value(name, *value, "a positive whole number");
}

void check_sizes(const Settings& settings, const Arguments& arguments) {
  for (const char* key : {"spark.driver.memory", "spark.executor.memory"}) {
    const auto size = settings.raw(key);
    if (size && parse_bytes(*size, 1) < 1)
      refuse_value(key, *size, "a positive whole number with a unit, such as 512m or 4g");
  }
  for (const char* key : {"spark.driver.cores", "spark.executor.cores"}) require_positive_count(key, settings.raw(key));
  const auto total = find_text(arguments.options, "--total-executor-cores");
  require_positive_count(total ? "--total-executor-cores" : "spark.cores.max",
                         total ? total : settings.raw("spark.cores.max"));
  if (lower_case(settings.raw("spark.dynamicAllocation.enabled").value_or("")) != "true") {
    require_positive_count("spark.executor.instances", settings.raw("spark.executor.instances"));
  }
}

void check_java_options(const Inputs& inputs) {
  for (const char* key : {"spark.driver.defaultJavaOptions", "spark.driver.extraJavaOptions"}) {
    std::string words = " " + inputs.settings.raw(key).value_or("");
    std::erase_if(words, [](char letter) { return letter == '"' || letter == '\''; });
    words = replace_all(replace_all(words, "\t", " "), "\n", " ");
    if (words.find(inputs.version.has(Since::heap_flag_is_a_word) ? " -Xmx" : "Xmx") != words.npos) {
      throw BadInput(fmt::format("{} may not set the heap with Xmx; use --driver-memory", key));
    }
  }
}

void check_combinations(const Inputs& inputs, const Arguments& arguments) {
  const Settings& settings = inputs.settings;
  for (const char* option : {"--load-spark-defaults", "--driver-default-class-path"}) {
    if (arguments.options.contains(option) && !inputs.version.has(Since::load_spark_defaults)) {
      throw BadInput(fmt::format("Unrecognized option: {} is not in Spark {}", option, inputs.version.spark));
    }
  }
  if (settings.raw("spark.remote")) throw BadInput("--remote, spark.remote and SPARK_REMOTE cannot go with a master");
  if (inputs.proxy_user && settings.raw("spark.kerberos.principal")) {
    throw BadInput("give only one of --proxy-user and --principal");
  }
  for (const std::string& jar : split_list(settings.raw("spark.jars").value_or(""))) {
    if (inputs.language == Language::r && uri_scheme(jar) != "file") {
      throw BadInput(
          "an R application's --jars (spark.jars) must be on this machine, where Spark looks in them for R packages");
    }
  }
  const auto python = settings.text("spark.kubernetes.pyspark.pythonVersion");
  if (inputs.language == Language::python && python && python != "3" &&
      !inputs.version.has(Since::python_version_ignored)) {
    refuse_value("spark.kubernetes.pyspark.pythonVersion", *python, "3");
  }
}

void refuse_interactive(const Inputs& inputs, const Arguments& arguments) {
  constexpr std::array<std::string_view, 7> interactive{"spark-shell",
                                                        "pyspark-shell",
                                                        "sparkr-shell",
                                                        "connect-shell",
                                                        "org.apache.spark.sql.hive.thriftserver.SparkSQLCLIDriver",
                                                        "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2",
                                                        "org.apache.spark.sql.connect.service.SparkConnectServer"};
  for (const std::string_view name : interactive) {
    if (arguments.allows_servers && name.find("Server") != name.npos) continue;
    if (name == inputs.main_class || name == inputs.main_resource) {
      throw BadInput(fmt::format("{} cannot run in cluster mode; use --deploy-mode client", name));
    }
  }
}

void take_main_resource(Inputs& inputs, const Arguments& arguments, std::vector<std::string>& warnings) {
  inputs.main_class = find_text(arguments.options, "--class").value_or("");
  inputs.main_resource = arguments.main_resource.value_or("");
  refuse_interactive(inputs, arguments);
  const std::string& resource = inputs.main_resource;
  if (resource.empty())
    throw BadInput("no main resource was given: name a jar, a Python file or an R file after the options");
  inputs.arguments = arguments.application_arguments;
  const std::string file_name = resource.substr(resource.rfind('/') + 1);
  inputs.settings.values.emplace("spark.app.name", inputs.main_class.empty() ? file_name : inputs.main_class);

  if (resource.ends_with(".py")) inputs.language = Language::python;
  if (resource.ends_with(".R") || resource.ends_with(".r")) inputs.language = Language::r;
  if (inputs.language == Language::java) return;
  if (!inputs.main_class.empty()) warnings.emplace_back("--class is ignored: the main resource is a script");
  inputs.main_class = fmt::format("org.apache.spark.deploy.{}Runner", inputs.language == Language::r ? "R" : "Python");
}

// Only the driver resolves them, and a mistake should not have to wait for that.
void check_packages(const Settings& settings) {
  for (const std::string& package : split_list(settings.raw("spark.jars.packages").value_or(""))) {
    const std::vector<std::string> parts = split(replace_all(package, "/", ":"), ':');
    if (parts.size() != 3 || std::ranges::any_of(parts, [](const std::string& part) { return trim(part).empty(); }))
      refuse_value("an entry of --packages (spark.jars.packages)", package, "GROUP:ARTIFACT:VERSION");
  }
}

void take_dependencies(Inputs& inputs, const Arguments& arguments) {
  Properties& values = inputs.settings.values;
  for (const char* option : {"--jars", "--files", "--archives", "--py-files"}) {
    for (const std::string& entry : split(find_text(arguments.options, option).value_or(""), ',')) {
      if (!trim(entry).empty() && trim(entry) != entry) {
        throw BadInput(fmt::format(
            "{} has a space beside a comma or at an end, which Spark takes for part of a file's name", option));
      }
    }
  }
  values.emplace("spark.submit.pyFiles", "");
  if (inputs.language == Language::java) values.emplace("spark.jars", "");
  for (const char* key : {"spark.jars", "spark.files", "spark.archives", "spark.submit.pyFiles"}) {
    if (!values.contains(key)) continue;
    std::vector<std::string> uris = split_list(values[key]);
    for (std::string& uri : uris) {
      if (uri_scheme(uri) != "file") uri = respelled_uri(uri);
      if (!is_utf8(uri)) throw BadInput(fmt::format("{} has a URI whose escapes are not UTF-8", key));
    }
    const bool takes_main_jar = key == std::string_view("spark.jars") && inputs.language == Language::java;
    if (takes_main_jar && inputs.main_resource != "spark-internal") uris.push_back(inputs.main_resource);
    values[key] = join_list(uris);
  }
}

// Hadoop shortens a principal such as etl/batch@REALM to its first part.
std::string submitting_user(const Inputs& inputs, const Host& host) {
  if (const auto user = host.environment.get("SPARK_USER")) return *user;
  const std::string own = host.environment.get("HADOOP_USER_NAME").value_or(host.login);
  const std::string name = inputs.proxy_user.value_or(host.environment.get("HADOOP_PROXY_USER").value_or(own));
  return name.substr(0, name.find_first_of("/@"));
}

void warn_of_ignored(const Inputs& inputs, const Arguments& arguments, std::vector<std::string>& warnings) {
  for (const char* option : {"--queue", "--supervise", "--total-executor-cores"}) {
    if (arguments.options.contains(option)) warnings.push_back(fmt::format("{} is ignored on Kubernetes", option));
  }
  for (const char* key : {"spark.driver.host", "spark.app.id"}) {
    if (inputs.settings.raw(key)) warnings.push_back(fmt::format("{} is ignored: each submission gets its own", key));
  }
  constexpr auto later_settings = std::to_array<std::pair<std::string_view, Since>>({
      {"spark.driver.minMemoryOverhead", Since::minimum_overhead},
      {"spark.kubernetes.driver.pod.excludedFeatureSteps", Since::excluded_steps},
      {"spark.kubernetes.securityContext.allowPrivilegeEscalation", Since::no_privilege_escalation},
      {"spark.kubernetes.driver.securityContext.allowPrivilegeEscalation", Since::no_privilege_escalation},
  });
  for (const auto& [key, since] : later_settings) {
    if (inputs.settings.raw(key) && !inputs.version.has(since)) {
      warnings.push_back(fmt::format("{} is ignored: Spark {} does not have it", key, inputs.version.spark));
    }
  }
}

}  // namespace

void prepare_submission(Inputs& inputs, const Arguments& arguments, const Host& host,
                        std::vector<std::string>& warnings) {
  inputs.proxy_user = find_text(arguments.options, "--proxy-user");
  inputs.driver_finds_dependencies = arguments.driver_finds_dependencies;
  inputs.user = submitting_user(inputs, host);
  take_main_resource(inputs, arguments, warnings);
  check_combinations(inputs, arguments);
  check_sizes(inputs.settings, arguments);
  check_java_options(inputs);
  check_packages(inputs.settings);
  take_dependencies(inputs, arguments);
  warn_of_ignored(inputs, arguments, warnings);
  inputs.settings.values.erase("spark.driver.host");
}

}  // namespace relight::spark

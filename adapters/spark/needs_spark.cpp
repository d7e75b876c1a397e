#include <fmt/format.h>

#include "adapters/base/text.hpp"
#include "adapters/spark/java_text.hpp"
#include "adapters/spark/launch_files.hpp"
#include "adapters/spark/local_files.hpp"
#include "adapters/spark/pod_group.hpp"
#include "adapters/spark/redaction.hpp"
#include "adapters/spark/resolve_phases.hpp"
#include "adapters/spark/uri.hpp"
#include "relight/error.hpp"

namespace relight::spark {
namespace {

using Reason = std::optional<std::string>;

Reason old_version(const Inputs& inputs, const Host& /*host*/) {
  if (inputs.version.has(Since::native_rendering)) return std::nullopt;
  return fmt::format("Spark {} (spark.relight.sparkVersion) is older than 3.5", inputs.version.spark);
}

Reason launch_environment(const Inputs& /*inputs*/, const Host& host) {
  if (const auto found = java_properties(host); !found.empty())
    return fmt::format("{} gives settings as Java system properties", found.front().source);
  if (const LaunchText script = shell_commands(host); !script.text.empty())
    return fmt::format("{} has commands for a shell to run", script.source);
  return std::nullopt;
}

Reason loaded_code(const Inputs& inputs, const Host& /*host*/) {
  if (!has_volcano_step(inputs.settings) &&
      !split_list(inputs.settings.text("spark.kubernetes.driver.pod.featureSteps").value_or("")).empty()) {
    return "spark.kubernetes.driver.pod.featureSteps loads Java classes";
  }
  return std::nullopt;
}

Reason upload(std::string_view what, const std::string& uri) {
  return fmt::format("{} {} is uploaded to {}", what, without_secrets(uri), upload_path_key);
}

Reason main_resource(const Inputs& inputs, const Host& /*host*/) {
  const bool internal = inputs.main_resource == "spark-internal";
  const std::string scheme = internal ? "local" : uri_scheme(inputs.main_resource);
  if (inputs.files.local.uris.contains(inputs.main_resource)) return std::nullopt;  // the driver can open it
  if (scheme == "file") return upload("the main resource", inputs.main_resource);
  if (!inputs.main_class.empty()) return std::nullopt;
  if (scheme == "local") throw BadInput("--class is missing, and a jar in the image cannot be opened for its manifest");
  return "--class is missing, so the jar is opened for its manifest";
}

Reason dependencies(const Inputs& inputs, const Host& host) {
  for (const auto& [key, option] : dependency_lists) {
    std::vector<std::string> uris = split_list(inputs.settings.raw(key).value_or(""));
    // The main jar joins the list after Spark has searched it.
    if (key == "spark.jars" && !uris.empty() && uris.back() == inputs.main_resource) uris.pop_back();
    for (const std::string& uri : uris) {
      const std::string scheme = uri_scheme(uri);
      if (inputs.files.local.uris.contains(uri)) continue;
      if (scheme == "file") return upload(fmt::format("the {} ({}) entry", option, key), uri);
      if (inputs.driver_finds_dependencies) continue;
      // With no pattern to expand, the look-up only checks that the file exists, which the driver will do too.
      if (!host.may_run_spark && uri.find_first_of("*?[{") == std::string::npos) continue;
      if (scheme != "local" && scheme != "http" && scheme != "https" && scheme != "ftp") {
        return fmt::format("{} ({}) has a {}: entry, which Hadoop looks up on the client", option, key, scheme);
      }
    }
  }
  return std::nullopt;
}

Reason remote_templates(const Inputs& inputs, const Host& /*host*/) {
  for (const char* key : {"spark.kubernetes.driver.podTemplateFile", "spark.kubernetes.executor.podTemplateFile"}) {
    const std::string scheme = uri_scheme(inputs.settings.text(key).value_or(""));
    if (scheme != "file" && scheme != "local") return fmt::format("{} is fetched over {}", key, scheme);
  }
  return std::nullopt;
}

// Errs towards yes, since the `spark` renderer is right either way.
bool turns_kerberos_on(const Properties& files) {
  const auto site = files.find("core-site.xml");
  if (site == files.end()) return false;
  const std::string text = lower_case(site->second);
  if (text.find(":include") != text.npos) return true;  // what it includes is not read
  constexpr std::string_view name = "hadoop.security.authentication";
  for (std::size_t at = text.find(name); at != text.npos; at = text.find(name, at + 1)) {
    const std::size_t value = text.find("<value>", at);
    if (value == text.npos || !trim(std::string_view(text).substr(value + 7)).starts_with("simple")) return true;
  }
  return false;
}

Reason kerberos(const Inputs& inputs, const Host& host) {
  const auto keytab = inputs.settings.text("spark.kerberos.keytab");
  if (keytab && !keytab->starts_with("local:")) return "--keytab (spark.kerberos.keytab) takes a Kerberos login";
  if (host.environment.get("HADOOP_TOKEN_FILE_LOCATION")) return "HADOOP_TOKEN_FILE_LOCATION holds delegation tokens";
  constexpr std::string_view key = "spark.hadoop.hadoop.security.authentication";
  if (const auto method = inputs.settings.raw(key)) {
    return lower_case(trim(*method)) == "simple" ? Reason() : fmt::format("{} takes a Kerberos login", key);
  }
  Properties yarn_conf_dir;
  if (const auto folder = host.environment.get("YARN_CONF_DIR")) {
    const std::filesystem::path site = host.working_directory / *folder / "core-site.xml";
    if (host.exists(site)) yarn_conf_dir["core-site.xml"] = host.read(site, "the Hadoop configuration file");
  }
  if (turns_kerberos_on(inputs.files.conf_dir) || turns_kerberos_on(yarn_conf_dir) ||
      turns_kerberos_on(inputs.files.hadoop_conf_dir.value_or(Properties()))) {
    return "hadoop.security.authentication in core-site.xml takes a Kerberos login";
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> why_spark_is_needed(const Inputs& inputs, const Host& host) {
  for (const auto check :
       {old_version, launch_environment, loaded_code, main_resource, dependencies, remote_templates, kerberos}) {
    if (Reason reason = check(inputs, host)) return reason;
  }
  return std::nullopt;
}

}  // namespace relight::spark

#include <fmt/format.h>

#include <algorithm>

#include "adapters/base/crypto.hpp"
#include "adapters/base/text.hpp"
#include "adapters/spark/java_text.hpp"
#include "adapters/spark/local_files.hpp"
#include "adapters/spark/pod_group.hpp"
#include "adapters/spark/pod_template.hpp"
#include "adapters/spark/precedence.hpp"
#include "adapters/spark/resolve_phases.hpp"
#include "adapters/spark/uri.hpp"
#include "adapters/spark/validation.hpp"
#include "relight/error.hpp"

namespace relight::spark {
namespace {

void check_shipped_size(std::size_t bytes, std::string_view what, const std::filesystem::path& path) {
  if (bytes <= max_object_bytes) return;
  throw BadInput(
      fmt::format("{} {} is over Kubernetes' limit of 1 MiB for a ConfigMap or Secret", what, path.string()));
}

std::string read_shipped(const Host& host, const std::filesystem::path& path, std::string_view what) {
  std::string bytes = host.read(path, what);
  check_shipped_size(bytes.size(), what, path);
  return bytes;
}

std::string read_shipped_text(const Inputs& inputs, const Host& host, const std::filesystem::path& path,
                              std::string_view what) {
  std::string bytes = read_shipped(host, path, what);
  if (is_utf8(bytes)) return bytes;
  if (inputs.version.has(Since::shipped_files_are_utf8)) {
    throw BadInput(fmt::format("{} {} is not UTF-8 text, so a ConfigMap cannot hold it", what, path.string()));
  }
  return Json::parse(to_text(bytes));
}

std::optional<std::filesystem::path> template_path(const Inputs& inputs, const Host& host, std::string_view role) {
  const auto uri = inputs.settings.text(fmt::format("spark.kubernetes.{}.podTemplateFile", role));
  if (!uri) return std::nullopt;
  if (uri_scheme(*uri) == "local") return host.working_directory / client_path("file" + uri->substr(5));
  if (uri_scheme(*uri) == "file") return host.working_directory / client_path(*uri);
  return std::nullopt;
}

bool stays_on_client(std::string_view name) {
  for (const char* ending : {".gz", ".zip", ".jar", ".tar", ".template"}) {
    if (name.ends_with(ending)) return true;
  }
  return name.starts_with("spark") && (name.ends_with("conf") || name.ends_with("properties"));
}

// The smallest files go first, for as long as names and contents stay below the limit.
Properties read_conf_dir(const Inputs& inputs, const Host& host, std::vector<std::string>& warnings) {
  constexpr std::string_view key = "spark.kubernetes.configMap.maxSize";
  const std::int64_t limit = inputs.settings.integer(key).value_or(max_object_bytes);
  if (limit > max_object_bytes) refuse_value(key, std::to_string(limit), fmt::format("at most {}", max_object_bytes));
  const auto folder = conf_dir(host);
  std::vector<Host::File> files = folder ? host.list(*folder, "") : std::vector<Host::File>();
  const auto weight = [](const Host::File& file) { return static_cast<std::int64_t>(file.size + file.name.size()); };
  std::stable_sort(files.begin(), files.end(),
                   [&](const auto& left, const auto& right) { return weight(left) < weight(right); });

  Properties shipped;
  std::int64_t total = 0;
  for (const Host::File& file : files) {
    if (stays_on_client(file.name)) continue;
    const std::filesystem::path path = *folder / file.name;
    const std::string content = weight(file) > limit ? "" : host.read(path, "the configuration file");
    const auto length = static_cast<std::int64_t>(utf16_length(file.name) + utf16_length(content));
    if (!is_utf8(content)) {
      warnings.push_back(fmt::format("{} is not sent to the driver: it is not UTF-8 text", path.string()));
    } else if (weight(file) > limit || total + length >= limit) {
      warnings.push_back(fmt::format("{} is not sent to the driver: it does not fit in {}", path.string(), key));
    } else {
      shipped[file.name] = content;
      total += length;
    }
  }
  return shipped;
}

std::optional<Properties> read_hadoop_conf_dir(const Inputs& inputs, const Host& host) {
  const auto name = host.environment.get("HADOOP_CONF_DIR");
  if (!name) return std::nullopt;
  const std::filesystem::path folder = host.working_directory / *name;
  Properties files;
  std::size_t bytes = 0;
  for (const Host::File& file : host.list(folder, "")) {
    check_shipped_size(bytes += file.size, "HADOOP_CONF_DIR", folder);
    files[file.name] = read_shipped_text(inputs, host, folder / file.name, "the Hadoop configuration file");
  }
  return files;
}

}  // namespace

ClientFiles read_client_files(const Inputs& inputs, const Host& host, std::vector<std::string>& warnings) {
  ClientFiles files{.conf_dir = read_conf_dir(inputs, host, warnings),
                    .hadoop_conf_dir = read_hadoop_conf_dir(inputs, host)};
  if (const auto path = template_path(inputs, host, "driver")) {
    const std::string text = host.read(*path, "the driver's pod template (spark.kubernetes.driver.podTemplateFile)");
    files.driver_template = parse_pod_template(text, "the driver's pod template " + path->string(), inputs.version);
  }
  if (const auto path = template_path(inputs, host, "executor")) {
    constexpr std::string_view what = "the executors' pod template (spark.kubernetes.executor.podTemplateFile)";
    files.executor_template = without_byte_order_mark(read_shipped_text(inputs, host, *path, what));
  }
  constexpr const char* krb5_key = "spark.kubernetes.kerberos.krb5.path";
  if (const auto name = inputs.settings.text(krb5_key)) {
    const std::filesystem::path path = host.working_directory / *name;
    files.krb5_conf[path.filename()] = read_shipped_text(inputs, host, path, krb5_key);
  }
  for (const std::string suffix : {"caCertFile", "clientKeyFile", "clientCertFile"}) {
    const std::string key = "spark.kubernetes.authenticate.driver." + suffix;
    if (const auto name = inputs.settings.raw(key)) {
      files.credentials[suffix] = base64_encode(read_shipped(host, host.working_directory / *name, key));
    }
  }
  if (const auto name = inputs.settings.raw(pod_group_template_key); name && has_volcano_step(inputs.settings)) {
    const std::filesystem::path path = host.working_directory / *name;
    files.pod_group_template =
        parse_pod_group_template(host.read(path, pod_group_template_key), "the PodGroup's template " + path.string());
  }
  files.local = read_local_files(inputs, host);
  return files;
}

}  // namespace relight::spark

#include <fmt/format.h>

#include "adapters/base/crypto.hpp"
#include "adapters/spark/java_text.hpp"
#include "adapters/spark/local_files.hpp"
#include "adapters/spark/names.hpp"
#include "adapters/spark/steps/steps.hpp"
#include "relight/error.hpp"

namespace relight::spark::steps {
namespace {

// Creates a ConfigMap of those files, and returns the volume source for it.
Json ship(Draft& draft, const std::string& name, const Properties& files) {
  draft.plan.owned.push_back(draft.data_resource("ConfigMap", name, files));
  return config_map_volume_source(name, files);
}

void require_both_or_neither(const Settings& settings, std::string_view first, std::string_view second) {
  if (settings.raw(first).has_value() != settings.raw(second).has_value()) {
    throw BadInput(fmt::format("{} and {} go together: set both or neither", first, second));
  }
}

}  // namespace

// Spark makes these checks as it constructs its steps, so excluding a step does not skip them.
void refuse_conflicts(Draft& draft) {
  const Settings& settings = draft.settings;
  if (draft.inputs.files.hadoop_conf_dir && settings.raw("spark.kubernetes.hadoop.configMapName")) {
    throw BadInput("give only one of HADOOP_CONF_DIR and spark.kubernetes.hadoop.configMapName");
  }
  const std::string scope = "spark.kubernetes.kerberos.";
  require_both_or_neither(settings, "spark.kerberos.keytab", "spark.kerberos.principal");
  require_both_or_neither(settings, scope + "tokenSecret.name", scope + "tokenSecret.itemKey");
  if (!draft.inputs.files.krb5_conf.empty() && settings.raw(scope + "krb5.configMapName")) {
    throw BadInput(fmt::format("give only one of {0}krb5.path and {0}krb5.configMapName", scope));
  }
  if (settings.raw("spark.driver.bindAddress")) {
    throw BadInput("spark.driver.bindAddress cannot be set on Kubernetes: the driver binds to its pod's address");
  }
}

void hadoop_conf(Draft& draft) {
  const auto& files = draft.inputs.files.hadoop_conf_dir;
  const auto existing = draft.settings.text("spark.kubernetes.hadoop.configMapName");
  if (!files && !existing) return;
  const std::string name = existing.value_or(draft.prefix + "-hadoop-config");
  const std::string folder = "/opt/hadoop/conf";
  draft.mount("hadoop-properties", files ? ship(draft, name, *files) : config_map_volume_source(name, {}), folder);
  draft.add_env("HADOOP_CONF_DIR", folder);
  draft.properties["spark.kubernetes.executor.hadoopConfigMapName"] = name;
}

// Only what takes no login: krb5.conf, and delegation tokens that are already in a Secret.
void kerberos(Draft& draft) {
  const Settings& settings = draft.settings;
  const std::string scope = "spark.kubernetes.kerberos.";
  const Properties& file = draft.inputs.files.krb5_conf;
  const auto existing = settings.text(scope + "krb5.configMapName");
  if (!file.empty() || existing) {
    Json source = existing ? config_map_volume_source(*existing, {}) : ship(draft, draft.prefix + "-krb5-file", file);
    draft.mount("krb5-file", std::move(source), "/etc/krb5.conf")["subPath"] = "krb5.conf";
  }

  if (const auto secret = settings.text(scope + "tokenSecret.name")) {
    const std::string folder = "/mnt/secrets/hadoop-credentials";
    draft.mount("hadoop-secret", {{"secret", {{"secretName", *secret}}}}, folder);
    draft.add_env("HADOOP_TOKEN_FILE_LOCATION", folder + "/" + *settings.text(scope + "tokenSecret.itemKey"));
  }
}

void executor_template(Draft& draft) {
  const auto& text = draft.inputs.files.executor_template;
  if (!text) return;
  const std::string folder = "/opt/spark/pod-template";
  const std::string file = "pod-spec-template.yml";
  Json source = ship(draft, draft.prefix + "-driver-podspec-conf-map", {{"podspec-configmap-key", *text}});
  source["configMap"]["items"][0]["path"] = file;
  draft.mount("pod-template-volume", std::move(source), folder);
  draft.properties["spark.kubernetes.executor.podTemplateFile"] = folder + "/" + file;
}

// A key has fewer letters to choose from than a file's name, so the files are numbered.
void local_files(Draft& draft) {
  const LocalFiles& local = draft.inputs.files.local;
  if (local.files.empty()) return;
  for (const bool is_secret : {false, true}) {
    const std::string volume = is_secret ? "local-files" : "local-scripts";
    Properties data;
    Json items;
    for (const LocalFile& file : local.files) {
      if (file.is_secret != is_secret) continue;
      const std::string key = fmt::format("file-{}", data.size() + 1);
      data[key] = is_secret ? base64_encode(file.bytes) : file.bytes;
      items.push_back({{"key", key}, {"path", file.name}});
    }
    if (data.empty()) continue;
    const std::string name = draft.prefix + "-" + volume;
    draft.plan.owned.push_back(draft.data_resource(is_secret ? "Secret" : "ConfigMap", name, data));
    const Json source{{is_secret ? "secretName" : "name", name}, {"items", items}};
    draft.mount("relight-" + volume, {{is_secret ? "secret" : "configMap", source}}, local_files_folder(is_secret));
  }
  for (const auto& [key, option] : dependency_lists) {
    const auto list = draft.properties.find(std::string(key));
    if (list == draft.properties.end()) continue;
    std::vector<std::string> uris;
    for (const std::string& uri : split_list(list->second))
      uris.push_back(local.uris.contains(uri) ? join_list(local.uris.at(uri)) : uri);
    list->second = join_list(uris);
  }
}

// The latch. Its volume lists the keys, so an empty ConfigMap of the same name cannot be mounted in its place.
void conf_map(Draft& draft) {
  const std::string name = conf_map_name(draft.names);
  const std::string folder = "/opt/spark/conf";
  Properties files = draft.inputs.files.conf_dir;
  files["spark.properties"] = print_properties(draft.properties);
  Json source = config_map_volume_source(name, files);
  for (Json& item : source["configMap"]["items"]) item["mode"] = 0644;
  draft.mount("spark-conf-volume-driver", std::move(source), folder);
  draft.add_env("SPARK_CONF_DIR", folder);
  files["spark.kubernetes.namespace"] = draft.ns;
  draft.plan.latch = draft.data_resource("ConfigMap", name, files);
}

}  // namespace relight::spark::steps

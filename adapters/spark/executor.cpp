#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "adapters/base/text.hpp"
#include "adapters/spark/names.hpp"
#include "adapters/spark/pod_template.hpp"
#include "adapters/spark/resolve_phases.hpp"
#include "adapters/spark/steps/steps.hpp"
#include "adapters/spark/validation.hpp"
#include "relight/error.hpp"

namespace relight::spark {
namespace {

void start_executor(Draft& draft) {
  const auto& text = draft.inputs.files.executor_template;
  if (text) draft.pod = parse_pod_template(*text, "their pod template", draft.inputs.version);
  steps::take_spark_container(draft);
}

// Spark cuts the hostname from the end of the name, and turns its dots into underscores, which no hostname may have.
void name_executor(Draft& draft) {
  constexpr std::string_view key = "spark.kubernetes.executor.podNamePrefix";
  constexpr std::size_t longest_prefix = 237;
  const auto prefix = draft.settings.text(key);
  if (!prefix) return;
  check_dns_subdomain(*prefix, key);
  if (prefix->size() > longest_prefix) refuse_value(key, *prefix, fmt::format("up to {} characters", longest_prefix));
  const std::string name = fmt::format("{}-exec-{}", *prefix, first_executor_id);
  if (name.find('.', name.size() - std::min(name.size(), max_label_length - 1)) != name.npos)
    refuse_value(key, *prefix, "without a dot, since Spark makes a hostname of it");
}

void label_executor(Draft& draft) {
  Json& metadata = draft.pod["metadata"];
  for (const auto& [key, value] : draft.settings.with_prefix(draft.key("annotation.")))
    metadata["annotations"][key] = draft.with_ids(value);
  const Properties labels = draft.settings.with_prefix(draft.key("label."));
  for (const auto& [key, value] : labels)
    metadata["labels"][key] = draft.has(Since::app_id_in_labels) ? draft.with_ids(value) : value;
  const Properties own{{"spark-app-name", app_name_label(draft.app_name)},
                       {"spark-app-selector", draft.names.app_id},
                       {"spark-exec-id", first_executor_id},
                       {"spark-exec-resourceprofile-id", "0"},
                       {"spark-role", "executor"},
                       {"spark-version", draft.inputs.version.spark}};
  for (const auto& [key, value] : own) {
    if (labels.contains(key))
      throw BadInput(fmt::format("{}{} is not allowed: Spark sets that label itself", draft.key("label."), key));
    metadata["labels"][key] = value;
  }
}

void open_executor_port(Draft& draft) {
  constexpr std::string_view key = "spark.blockManager.port";
  const int port = draft.settings.integer(key).value_or(steps::default_block_manager_port);
  if (port == 0) return;
  if (port < 1024 || port > 65535) refuse_value(key, std::to_string(port), "0, or from 1024 to 65535");
  draft.container["ports"].push_back({{"name", "blockmanager"}, {"containerPort", port}});
}

void choose_executor_account(Draft& draft) {
  Json& spec = draft.pod["spec"];
  if (spec.contains("serviceAccount") || spec.contains("serviceAccountName")) return;
  for (const char* role : {"driver", "executor"}) {
    if (const auto name = draft.settings.text(fmt::format("spark.kubernetes.authenticate.{}.serviceAccountName", role)))
      spec["serviceAccountName"] = *name;
  }
}

// The driver names these ConfigMaps, so only their volumes' names and paths are real.
void mount_executor_conf(Draft& draft) {
  const Json source = config_map_volume_source("made-by-the-driver", {});
  if (draft.settings.flag(draft.key("disableConfigMap")) == true) return;
  draft.mount("spark-conf-volume-exec", source, "/opt/spark/conf");
  if (draft.inputs.files.hadoop_conf_dir || draft.settings.raw("spark.kubernetes.hadoop.configMapName"))
    draft.mount("hadoop-properties", source, "/opt/hadoop/conf");
}

// A webhook could supply them, so a driver is not refused for these. An executor's faults are only warnings.
void find_missing_images_and_volumes(const Json& spec, std::vector<std::string>& faults) {
  std::set<std::string> volumes;
  for (const Json& volume : field(spec, {"volumes"})) volumes.insert(text_field(volume, {"name"}));
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : field(spec, {list})) {
      const std::string owner = "the container " + abridged(text_field(container, {"name"}));
      note_fault(faults, [&] {
        if (text_field(container, {"image"}).empty()) throw BadInput(owner + " has no image");
        for (const Json& mount : field(container, {"volumeMounts"})) {
          const std::string name = text_field(mount, {"name"});
          if (!volumes.contains(name))
            throw BadInput(
                fmt::format("{} mounts the volume {}, which only a webhook could add", owner, abridged(name)));
        }
      });
    }
  }
}

}  // namespace

ExecutorSketch sketch_executor(const Inputs& inputs, const std::string& ns, const StartNames& names) {
  std::vector<std::string> ignored_warnings;
  const std::string app_name = *inputs.settings.raw("spark.app.name");
  Draft draft{inputs, inputs.settings, names, ignored_warnings, ns, app_name, "spark", "executor"};

  ExecutorSketch sketch;
  for (const auto step :
       {start_executor, name_executor, label_executor, steps::image, open_executor_port, steps::cores, steps::memory,
        steps::custom_resources, steps::placement, steps::privileges, mount_executor_conf, choose_executor_account,
        steps::mounted_secrets, steps::secret_variables, steps::volumes, steps::local_dirs}) {
    note_fault(sketch.faults, [&] { step(draft); });
  }
  draft.container.emplace("name", "spark-kubernetes-executor");
  draft.container.emplace("image", "unknown");  // its lack is among the faults already
  draft.pod.update({{"apiVersion", "v1"}, {"kind", "Pod"}});
  draft.pod["metadata"].update(
      {{"name", fmt::format("{}-exec-{}", names.app_id, first_executor_id)}, {"namespace", ns}});
  draft.pod["spec"]["restartPolicy"] = "Never";
  draft.pod["spec"]["containers"].push_back(std::move(draft.container));
  sketch.pod = {core_collection(ns, "pods"), std::move(draft.pod)};

  for (const Resource& claim : draft.plan.owned) find_faults(claim, sketch.faults);
  find_faults(sketch.pod, sketch.faults);
  find_missing_images_and_volumes(sketch.pod.body["spec"], sketch.faults);
  sketch.claims = std::move(draft.plan.owned);
  return sketch;
}

int initial_executors(const Settings& settings) {
  constexpr int spark_default = 2;
  const auto instances = settings.integer("spark.executor.instances");
  if (settings.flag("spark.dynamicAllocation.enabled") != true) return instances.value_or(spark_default);
  return std::max({0, instances.value_or(0), settings.integer("spark.dynamicAllocation.minExecutors").value_or(0),
                   settings.integer("spark.dynamicAllocation.initialExecutors").value_or(0)});
}

}  // namespace relight::spark

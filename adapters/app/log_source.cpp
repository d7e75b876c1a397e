#include "adapters/app/log_source.hpp"

#include <fmt/format.h>

#include "engine/k8s/pod_status.hpp"
#include "engine/submission/executor_tally.hpp"
#include "engine/submission/marks.hpp"
#include "engine/submission/stamp.hpp"

namespace relight::app {
namespace {

LogSource source_of(const Json& pod, const std::string& container) {
  const DriverView view = view_driver(pod, container);
  if (view.ending && view.ending->container) return {pod, view.ending->container->name, true, true};
  const bool is_missing = is_missing_from_node(entry_named(field(pod, {"status", "containerStatuses"}), container));
  return {pod, container, view.started && !is_missing, view.ending.has_value()};
}

}  // namespace

std::string LogSource::path() const {
  return fmt::format("{}/log?container={}", path_of_pod(pod), name_for_url(container));
}

std::string LogOwner::title() const { return executor ? fmt::format("executor {}", *executor) : "the driver"; }

std::string LogOwner::lookup_path() const {
  if (!executor) return record.pod_path();
  return fmt::format("{}?labelSelector=spark-role%3Dexecutor,spark-app-selector%3D{},spark-exec-id%3D{}",
                     core_collection(record.ns, "pods"), record.app_id, *executor);
}

std::optional<LogSource> LogOwner::source_in(const Json& body) const {
  if (!executor)
    return is_pod_of(record, body) ? std::optional(source_of(body, driver_container_of(body))) : std::nullopt;
  const Json& pods = field(body, {"items"});
  if (pods.empty()) return std::nullopt;
  return source_of(pods.front(), executor_container_of(pods.front()));
}

std::string LogOwner::why_no_log(const std::optional<LogSource>& source) const {
  if (source) {
    const bool has_run = view_driver(source->pod, source->container).started;
    return fmt::format("there is no log: {} in {} {}", title(), title_of("Pod", source->pod),
                       has_run ? "ran, but its node has removed the container" : "has not started");
  }
  if (!executor) return fmt::format("there is no log: Pod {}/{} does not exist", record.ns, record.pod_name);
  return fmt::format(
      "there is no log: {} has no pod. Spark deletes those that end, unless "
      "spark.kubernetes.executor.deleteOnTermination is false",
      title());
}

}  // namespace relight::app

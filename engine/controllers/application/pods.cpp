#include "engine/controllers/application/pods.hpp"

#include "engine/k8s/pod_status.hpp"
#include "engine/submission/marks.hpp"
#include "engine/submission/resources.hpp"

namespace relight::application {
namespace {

bool is_pod_ready(const Json& pod) {
  return text_field(condition_of(pod, "Ready"), {"status"}) == "True" && !is_terminating(pod);
}

// One that is deleted exits with an error, and that is how Spark scales down.
ExecutorPod::Stage stage_of(const Json& pod) {
  using enum ExecutorPod::Stage;
  const std::string& phase = text_field(pod, {"status", "phase"});
  if (phase == "Failed") return is_terminating(pod) && !code_of_disruption(pod) ? vanished : failed;
  return phase == "Succeeded" ? succeeded : phase == "Running" ? running : pending;
}

}  // namespace

DriverPod::DriverPod(const Json& pod, const char* submission_label, bool deletion_seen)
    : name(object_name(pod)),
      uid(uid_of(pod)),
      app_id(label_of(pod, "spark-app-selector")),
      owner_uid(text_field(application_owning(pod), {"uid"})),
      submission(label_of(pod, submission_label)),
      is_relights(is_resources_run(pod)),
      view(view_driver(pod, driver_container_of(pod), deletion_seen)),
      is_ready(is_pod_ready(pod)) {
  view.mounts = std::vector<Mount>();  // its row says which is missing
}

ExecutorPod::ExecutorPod(const Json& pod)
    : name(object_name(pod)),
      app_id(label_of(pod, "spark-app-selector")),
      owner_uid(text_field(application_owning(pod), {"uid"})),
      stage(stage_of(pod)),
      is_ready(is_pod_ready(pod)) {}

std::vector<std::string> Pods::deleted_executors() const {
  std::vector<std::string> uids;
  for (const auto& [uid, executor] : executors) {
    if (executor.is_deleted) uids.push_back(uid);
  }
  return uids;
}

void Pods::forget_deleted_drivers() {
  std::erase_if(drivers, [](const auto& entry) { return entry.second.is_deleted; });
}

void Pods::forget_deleted_executors() {
  std::erase_if(executors, [](const auto& entry) { return entry.second.is_deleted; });
}

}  // namespace relight::application

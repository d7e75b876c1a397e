#include "engine/submission/driver_view.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/k8s/pod_cost.hpp"
#include "engine/k8s/pod_status.hpp"
#include "engine/submission/marks.hpp"

namespace relight {
namespace {

Cause::Code code_of_waiting(const std::string& reason) {
  if (reason == "ErrImagePull" || reason == "ImagePullBackOff") return Cause::Code::image_pull;
  if (reason == "InvalidImageName") return Cause::Code::invalid_image;
  if (reason == "CreateContainerConfigError") return Cause::Code::missing_config;
  return reason == "Unschedulable" ? Cause::Code::unschedulable : Cause::Code::pending;
}

std::optional<Cause> why_pod_is_pending(const Json& pod) {
  std::vector<std::string> gates;
  for (const Json& gate : field(pod, {"spec", "schedulingGates"})) gates.push_back(text_field(gate, {"name"}));
  std::erase(gates, our_gate);
  if (!gates.empty())
    return Cause(fmt::format("it is held by the scheduling gate {}", fmt::join(gates, " and ")),
                 Cause::Code::other_gate);

  const Json& scheduled = condition_of(pod, "PodScheduled");
  // The condition of a gated pod stays as it was until the scheduler next looks at it.
  if (text_field(scheduled, {"status"}) == "False" && text_field(scheduled, {"reason"}) != "SchedulingGated") {
    const Cause cause(reason_and_message(scheduled), code_of_waiting(text_field(scheduled, {"reason"})));
    return cause.message.empty() ? std::nullopt : std::optional(cause);
  }
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json& container : field(pod, {"status", list})) {
      const Json& waiting = field(container, {"state", "waiting"});
      const std::string reason = text_field(waiting, {"reason"});
      if (reason.empty() || reason == "ContainerCreating" || reason == "PodInitializing") continue;
      return Cause(fmt::format("container {}: {}", text_field(container, {"name"}), reason_and_message(waiting)),
                   code_of_waiting(reason));
    }
  }
  return std::nullopt;
}

void add_mounts(const Json& source, const std::string& volume, const std::string& ns, std::vector<Mount>& mounts) {
  const auto add = [&](const char* type, const char* name_key, const char* kind, const char* plural) {
    const std::string name = text_field(source, {type, name_key});
    if (name.empty() || field(source, {type, "optional"}) == true) return;
    mounts.push_back({kind, name, core_collection(ns, plural) + "/" + name_for_url(name), volume});
  };
  add("configMap", "name", "ConfigMap", "configmaps");
  add("secret", "secretName", "Secret", "secrets");
  add("secret", "name", "Secret", "secrets");  // as a projection spells it
  add("persistentVolumeClaim", "claimName", "PersistentVolumeClaim", "persistentvolumeclaims");
  for (const Json& part : field(source, {"projected", "sources"})) add_mounts(part, volume, ns, mounts);
}

}  // namespace

DriverView view_driver(const Json& pod, const std::string& container, bool deletion_seen) {
  const Json& status = entry_named(field(pod, {"status", "containerStatuses"}), container);
  const Json& state = field(status, {"state"});
  const Json& terminated = field(state, {"terminated"});
  const std::string phase = text_field(pod, {"status", "phase"});

  DriverView view{.created_at = created_at(pod)};
  // A kubelet reports the containers of a deleted pod as terminated even if they never began.
  view.started = phase == "Running" || phase == "Succeeded" || state.contains("running") ||
                 !text_field(terminated, {"startedAt"}).empty() || field(status, {"lastState"}).contains("terminated");
  view.started_at = time_in(terminated.is_null() ? field(state, {"running"}) : terminated, "startedAt");
  view.node = text_field(pod, {"spec", "nodeName"});
  view.disruption = {reason_and_message(disruption_of(pod)), code_of_disruption(pod).value_or(Cause::Code::deleted)};
  view.meter = meter_of(pod);
  view.ending = ending_of(pod, container, deletion_seen);
  view.gated = has_our_gate(pod);
  view.exempt = is_exempt(pod);
  view.deletion_deadline = deletion_deadline_of(pod);
  if (!view.started) {
    view.why_pending = why_pod_is_pending(pod);
    view.mounts = mounts_of(pod);
  }
  return view;
}

DriverView view_driver(const Json& pod) { return view_driver(pod, driver_container_of(pod)); }

Instant not_before(std::optional<Instant> earlier, Instant time) {
  return earlier && std::chrono::floor<std::chrono::seconds>(*earlier) == time ? *earlier : time;
}

void copy_facts(const DriverView& driver, Submission& record) {
  if (!driver.node.empty()) record.node = driver.node;
  if (driver.started_at) {
    const Instant started_at = not_before(record.released_at, *driver.started_at);
    record.started_at = std::min(started_at, record.started_at.value_or(started_at));  // a restart is no new start
  }
}

std::vector<Mount> mounts_of(const Json& pod) {
  std::vector<Mount> mounts;
  for (const Json& volume : field(pod, {"spec", "volumes"}))
    add_mounts(volume, text_field(volume, {"name"}), namespace_of(pod), mounts);
  return mounts;
}

}  // namespace relight

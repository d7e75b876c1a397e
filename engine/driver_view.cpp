#include "engine/driver_view.hpp"

#include <fmt/format.h>

#include "engine/objects.hpp"
#include "relight/redaction.hpp"

namespace relight {
namespace {

const Json& entry_with(const Json& list, const char* key, const std::string& value) {
  static const Json none;
  for (const Json& entry : list) {
    if (text_field(entry, {key}) == value) return entry;
  }
  return none;
}

const Json& condition_of(const Json& pod, const char* type) {
  return entry_with(field(pod, {"status", "conditions"}), "type", type);
}

// "Evicted: The node was low on memory", from any status that has a reason and a message.
std::string cause_in(const Json& status) {
  const std::string reason = text_field(status, {"reason"});
  const std::string message = without_secrets(text_field(status, {"message"}));
  return reason.empty() || message.empty() ? reason + message : reason + ": " + message;
}

std::optional<Instant> deadline_of(const Json& pod) {
  return parse_timestamp(text_field(pod, {"metadata", "deletionTimestamp"}));
}

// What stopped a driver that then exited by itself, perhaps with 0. Timestamps are whole seconds, and a pod is often
// deleted in the very second that its driver ends, so a tie goes to the driver.
std::string interruption_of(const Json& pod, std::optional<Instant> finished, bool deletion_seen) {
  const Json& disruption = condition_of(pod, "DisruptionTarget");
  if (text_field(disruption, {"status"}) == "True") {
    if (parse_timestamp(text_field(disruption, {"lastTransitionTime"})) < finished) return cause_in(disruption);
  }
  // The kubelet gives a reason only when it ended the pod itself. With a disruption, the times above have decided.
  if (!text_field(pod, {"status", "reason"}).empty()) {
    const auto disrupted = parse_timestamp(text_field(disruption, {"lastTransitionTime"}));
    if (!disrupted || !finished || disrupted <= finished) return cause_in(field(pod, {"status"}));
  }
  if (const auto deadline = deadline_of(pod); deadline && !deletion_seen) {
    const Json& grace_s = field(pod, {"metadata", "deletionGracePeriodSeconds"});
    deletion_seen = *deadline - std::chrono::seconds(grace_s.is_number() ? grace_s.get<int>() : 0) < finished;
  }
  return deletion_seen ? "its pod was deleted" : "";
}

std::optional<Ending> ending_of(const Json& pod, const Json& terminated, bool deletion_seen) {
  const std::string phase = text_field(pod, {"status", "phase"});
  const Json& code = field(terminated, {"exitCode"});
  if (!code.is_number() && phase == "Failed") {
    const std::string cause = cause_in(field(pod, {"status"}));
    return Ending{State::failed, std::nullopt, "the pod failed" + (cause.empty() ? "" : ": " + cause)};
  }
  if (!code.is_number() && phase != "Succeeded") return std::nullopt;

  const int exit_code = code.is_number() ? code.get<int>() : 0;
  const std::string detail = exit_code == 0 ? "" : text_field(terminated, {"reason"});
  const std::string exit = fmt::format("exited with {}{}", exit_code, detail.empty() ? "" : " (" + detail + ")");
  const std::string interruption =
      interruption_of(pod, parse_timestamp(text_field(terminated, {"finishedAt"})), deletion_seen);
  if (interruption.empty())
    return Ending{exit_code == 0 ? State::succeeded : State::failed, exit_code, "the driver " + exit};
  return Ending{State::failed, exit_code, fmt::format("the driver was stopped, and {}: {}", exit, interruption)};
}

std::string pending_reason_of(const Json& pod) {
  std::vector<std::string> gates;
  for (const Json& gate : field(pod, {"spec", "schedulingGates"})) gates.push_back(text_field(gate, {"name"}));
  std::erase(gates, our_gate);
  if (!gates.empty()) return fmt::format("it is held by the scheduling gate {}", fmt::join(gates, " and "));

  const Json& scheduled = condition_of(pod, "PodScheduled");
  // The condition of a gated pod stays as it was until the scheduler next looks at it.
  if (text_field(scheduled, {"status"}) == "False" && text_field(scheduled, {"reason"}) != "SchedulingGated") {
    return cause_in(scheduled);
  }
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json& container : field(pod, {"status", list})) {
      const Json& waiting = field(container, {"state", "waiting"});
      const std::string reason = text_field(waiting, {"reason"});
      if (reason.empty() || reason == "ContainerCreating" || reason == "PodInitializing") continue;
      return fmt::format("container {}: {}", text_field(container, {"name"}), cause_in(waiting));
    }
  }
  return "";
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
  const Json& state = field(entry_with(field(pod, {"status", "containerStatuses"}), "name", container), {"state"});
  const Json& terminated = field(state, {"terminated"});
  const std::string phase = text_field(pod, {"status", "phase"});

  DriverView view;
  // A kubelet reports the containers of a deleted pod as terminated even if they never began.
  view.started = phase == "Running" || phase == "Succeeded" || state.contains("running") ||
                 !text_field(terminated, {"startedAt"}).empty();
  view.ending = ending_of(pod, terminated, deletion_seen);
  if (view.ending) view.ending->at = parse_timestamp(text_field(terminated, {"finishedAt"}));
  view.gated = has_our_gate(pod);
  view.exempt = is_exempt(pod);
  view.deletion_deadline = deadline_of(pod);
  if (!view.started) {
    view.pending_reason = pending_reason_of(pod);
    view.mounts = mounts_of(pod);
  }
  return view;
}

DriverView view_driver(const Json& pod) { return view_driver(pod, driver_container_of(pod)); }

std::vector<Mount> mounts_of(const Json& pod) {
  std::vector<Mount> mounts;
  for (const Json& volume : field(pod, {"spec", "volumes"}))
    add_mounts(volume, text_field(volume, {"name"}), namespace_of(pod), mounts);
  return mounts;
}

}  // namespace relight

#include "engine/follow.hpp"

#include <fmt/format.h>

#include "engine/primitives.hpp"

namespace relight {
namespace {

// A kubelet that has not reported this long after a pod's deletion deadline is taken for dead.
constexpr Millis overdue_deletion = std::chrono::seconds(30);

// A pod's status does not say which volume it waits for, so its mounts are read.
std::optional<std::string> why_pending(Step& step, std::string_view label) {
  const DriverView& driver = *step.machine.driver;
  if (!driver.pending_reason.empty()) return driver.pending_reason;
  std::vector<std::string> missing;
  for (const Mount& mount : driver.mounts) {
    if (step.record.creates(mount.path)) continue;
    const Reply* reply = step.calls.get(mount.path, label);
    if (!reply) return std::nullopt;
    if (reply->is(404)) missing.push_back(mount.kind + " " + mount.name);
  }
  return missing.empty() ? "" : fmt::format("it mounts what does not exist: {}", fmt::join(missing, ", "));
}

}  // namespace

bool look_at_driver(Step& step) {
  Machine& machine = step.machine;
  if (machine.driver || machine.pod_gone) return true;
  if (machine.orders.wait) return false;  // the watch will tell
  const auto pod = read_own_pod(step);
  if (!pod) return false;
  if (*pod) step.observe(**pod);
  machine.pod_gone = !*pod;
  return true;
}

bool record_ending(Step& step) {
  const auto& driver = step.machine.driver;
  if (driver && driver->ending) {
    Ending ending = *driver->ending;
    // Another process may have journaled the deletion since this one looked at the pod.
    if (ending.state == State::succeeded && step.record.deletion_seen) {
      ending = {State::failed, ending.exit_code, ending.reason + " after its pod was deleted"};
    }
    step.record.exit_code = ending.exit_code;
    step.enter(ending.state, ending.reason);
  } else if (step.machine.pod_gone) {
    step.enter(State::lost, "the pod was deleted before its driver was seen to end");
  }
  return step.has_moved();
}

bool record_deletion(Step& step) {
  const auto deadline = step.machine.driver->deletion_deadline;
  if (!deadline) return false;
  if (!step.record.deletion_seen) {
    step.record.deletion_seen = true;
    step.record.reason = "the pod is being deleted before its driver has ended";
    step.note(step.record.reason);
  } else if (step.has_reached(*deadline + overdue_deletion)) {
    step.enter(State::lost, fmt::format("the pod is long past its deletion deadline, {}: its node may have died",
                                        format_timestamp(*deadline)));
  }
  return step.has_moved();
}

bool confirm_loss(Step& step) {
  constexpr Millis watch_patience = std::chrono::seconds(10);
  const Machine& machine = step.machine;
  if (step.record.state != State::lost || !machine.lost_by_another) return true;
  if (machine.driver && machine.driver->ending) return !record_ending(step);
  return machine.pod_gone || step.has_waited(watch_patience);
}

bool explain_pending(Step& step) {
  Submission& record = step.record;
  if (record.deletion_seen) return true;
  const Instant released_at = record.released_at.value_or(record.accepted_at);
  const bool overdue = record.start_timeout > Millis(0) && step.has_reached(released_at + record.start_timeout);
  if (!overdue && !step.has_reached(released_at + ordinary_pending)) return true;

  const auto why = why_pending(step, overdue ? "at the timeout" : "");
  if (!why) return false;
  if (overdue) {
    record.ends_as = State::failed;
    step.enter(State::rolling_back, fmt::format("the driver did not start within {:g}s: {}",
                                                std::chrono::duration<double>(record.start_timeout).count(),
                                                why->empty() ? "its pod gives no reason" : *why));
    return false;
  }
  const std::string reason = "the driver is pending: " + *why;
  if (why->empty() || reason == record.reason || !step.note_once(reason)) return true;
  record.reason = reason;
  return false;
}

}  // namespace relight

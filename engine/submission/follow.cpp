#include <fmt/format.h>

#include "engine/k8s/replies.hpp"
#include "engine/submission/eviction_event.hpp"
#include "engine/submission/primitives.hpp"
#include "engine/submission/protocol.hpp"
#include "engine/submission/receipt.hpp"

namespace relight {
namespace {

// A kubelet that has not reported this long after a pod's deletion deadline is taken for dead.
constexpr Millis overdue_deletion = std::chrono::seconds(30);

// A pod's status does not say which volume it waits for, so its mounts are read.
std::optional<Cause> why_pending(Step& step, std::string_view label) {
  const DriverView& driver = *step.pod.driver;
  if (driver.why_pending) return driver.why_pending;
  std::vector<std::string> missing;
  for (const Mount& mount : driver.mounts) {
    if (step.record.creates(mount.path)) continue;
    const Reply* reply = step.calls.get(mount.path, label);
    if (!reply) return std::nullopt;
    if (reply->is(404)) missing.push_back(mount.kind + " " + mount.name);
    if (!reply->is(404) && !reply->ok()) step.is_due(std::chrono::minutes(1));  // no event will say when it can be read
  }
  if (missing.empty()) return Cause();
  return Cause(fmt::format("it mounts what does not exist: {}", fmt::join(missing, ", ")), Cause::Code::missing_mount);
}

// Another process may have journaled the deletion since this one looked at the pod. A node's clock may be slow, so its
// word that the exit came first counts only if the node was silent for so long that the driver was called lost.
std::optional<Ending> seen_ending(const Step& step) {
  const auto& driver = step.pod.driver;
  if (!driver || !driver->ending) return std::nullopt;
  const bool was_cut_off = step.record.state == State::lost && driver->ending->precedes_deletion;
  const bool deletion_seen = step.record.deletion_seen || step.pod.deletion_seen;
  return deletion_seen && !was_cut_off ? after_deletion(*driver->ending) : driver->ending;
}

// " (on node a; DeletionByTaintManager: …)", as far as that is known.
std::string whereabouts(const Step& step) {
  const auto& driver = step.pod.driver;
  const std::string& node = driver && !driver->node.empty() ? driver->node : step.record.node;
  std::vector<std::string> parts;
  if (!node.empty()) parts.push_back("on node " + node);
  if (driver && !driver->disruption.message.empty()) parts.push_back(driver->disruption.message);
  return parts.empty() ? "" : fmt::format(" ({})", fmt::join(parts, "; "));
}

// Who has deleted the pod. Its last copy may no longer say what an earlier one did.
Cause::Code code_of_deletion(const Step& step) {
  const Cause::Code latest = step.pod.driver ? step.pod.driver->disruption.code : Cause::Code::deleted;
  const bool was_known = step.record.deletion_seen && step.record.cause.code != Cause::Code::other;
  return latest == Cause::Code::deleted && was_known ? step.record.cause.code : latest;
}

bool look_for_eviction(Step& step, Ending& ending) {
  if (!ending.rests_on_events) return true;
  const Reply* events = step.calls.get(eviction_events_path(step.record.ns, step.record.pod_uid));
  if (!events) return false;
  if (!events->ok() && !is_refusal(*events)) {
    step.fail_read("list the Events of the driver's pod", *events);
    return false;
  }
  ending = after_eviction_events(std::move(ending), events->body);
  return true;
}

}  // namespace

bool look_at_driver(Step& step) {
  if (step.pod.driver || step.pod.gone) return true;
  if (step.orders.wait) return false;  // the watch will tell
  const auto pod = read_own_pod(step);
  if (!pod) return false;
  if (*pod) step.observe(**pod);
  step.pod.gone = !*pod;
  return true;
}

void end_attempt(Step& step, Ending ending) {
  if (look_for_eviction(step, ending) && examine_failure(step, ending) && leave_receipt(step, ending)) step.end(ending);
}

bool record_ending(Step& step) {
  std::optional<Ending> ending = seen_ending(step);
  if (!ending && step.pod.gone) {
    const std::string message = "the pod was deleted before its driver was seen to end" + whereabouts(step);
    ending = {State::lost, std::nullopt, {message, code_of_deletion(step)}};
  }
  if (ending) end_attempt(step, *ending);
  return ending.has_value();
}

bool record_deletion(Step& step) {
  const auto deadline = step.pod.driver->deletion_deadline;
  if (!deadline) return false;
  if (!step.record.deletion_seen) {
    step.record.cause = {"the pod is being deleted before its driver has ended" + whereabouts(step),
                         code_of_deletion(step)};
    step.record.deletion_seen = true;
    copy_facts(*step.pod.driver, step.record);
    step.note(step.record.cause.message);
    return true;
  }
  if (!step.has_reached(*deadline + overdue_deletion)) return false;
  const std::string message = fmt::format("the pod is long past its deletion deadline, {}: its node may have died{}",
                                          format_timestamp(*deadline), whereabouts(step));
  end_attempt(step, {State::lost, std::nullopt, {message, Cause::Code::node_lost}});
  return true;
}

bool confirm_loss(Step& step) {
  constexpr Millis watch_patience = std::chrono::seconds(10);
  if (step.record.state != State::lost) return true;
  const auto ending = seen_ending(step);
  if (ending && is_known_outcome(ending->state)) {
    end_attempt(step, *ending);
    return false;
  }
  return !step.closing().lost_by_another || ending || step.pod.gone || step.has_waited(watch_patience);
}

bool explain_pending(Step& step) {
  Submission& record = step.record;
  if (record.deletion_seen) return true;
  const std::optional<Instant> deadline = record.state.as<Live>().start_deadline;
  const bool overdue = deadline && step.has_reached(*deadline);
  // One that seems to have been released in the future was released by another clock.
  const Millis pending_for = step.now.wall - record.released_at.value_or(record.accepted_at);
  if (!overdue && pending_for >= Millis(0) && !step.is_due(ordinary_pending - pending_for)) return true;

  const auto why = why_pending(step, overdue ? "at the timeout" : "");
  if (!why) return false;
  if (overdue) {
    const Cause cause = why->is_pending() ? *why : Cause("its pod gives no reason", Cause::Code::pending);
    const double timeout_s = std::chrono::duration<double>(record.start_timeout).count();
    step.begin_cleanup(State::failed, cause.after(fmt::format("the driver did not start within {:g}s: ", timeout_s)));
    return false;
  }
  const Cause cause = why->after(pending_opening);
  if (!cause.is_pending() || cause == record.cause || !step.note_once(cause.message)) return true;
  record.cause = cause;
  return false;
}

}  // namespace relight

#include <algorithm>

#include "engine/submission/primitives.hpp"
#include "engine/submission/protocol.hpp"

namespace relight {
namespace {

// Longer than an owner spends in one state when it meets every retry and wait.
constexpr Millis owner_patience = std::chrono::minutes(4);

// A scheduler's kill looks just like a crash, so only what its caller can ask for again is resumed.
bool may_resume(Step& step, Millis window) {
  const Unreleased& start = step.record.state.as<Unreleased>();
  if (!start.resumable) {
    step.roll_back({"it was interrupted, and is not to be resumed", Cause::Code::interrupted});
    return false;
  }
  if (step.now.on_server() <= std::min(start.resume_deadline, step.record.admitted_on_server() + window)) return true;
  // This machine's clock alone must not cost a submission its pod, and any reply tells the server's time.
  if (step.now.server_ahead || read_own_pod(step, "for the time"))
    step.roll_back({"it was interrupted, and the resume window has passed", Cause::Code::interrupted});
  return false;
}

// A command that was killed may have been cancelled hours before its turn.
bool may_stay_queued(Step& step) {
  const Submission& record = step.record;
  const auto* recover = step.goal<goal::Recover>();
  if (!is_left_to_daemon(record) && (recover || !step.is_mine())) {
    give_up_place(step, {"its command is gone, and only a live one is admitted", Cause::Code::interrupted},
                  recover ? recover->resume_window : default_resume_window);
  } else if (!record.state.as<Unreleased>().resumable && !step.is_mine() && !record.owner_alive) {
    step.roll_back({"it was interrupted, and is not to be resumed", Cause::Code::interrupted});
  }
  return !step.has_moved();
}

// Begins the rollback of a submission that must not be released.
bool may_release(Step& step) {
  const Submission& record = step.record;
  if (!record.cancelled_by.empty()) step.roll_back(cancel_reason(record));
  if (const auto* ordered = step.goal<goal::RollBack>()) step.roll_back({ordered->cause, Cause::Code::interrupted});
  if (step.has_moved()) return false;
  if (record.state == State::queued) return may_stay_queued(step);
  if (!record.plan())
    step.roll_back({"it was found in the cluster, and its plan is not in this journal", Cause::Code::interrupted});
  const auto* recover = step.goal<goal::Recover>();
  return !step.has_moved() && (!recover || may_resume(step, recover->resume_window));
}

// Only a live owner knows which creates are in flight, and its `provisioned` commit cannot miss a cancel.
bool may_be_creating(const Submission& record) {
  return record.state == State::accepted || record.state == State::created ||
         (record.state == State::rolling_back && record.pod_uid.empty());
}

// Time spent waiting on a cleanup counts against its bound, but for a moment in which to see what holds it up.
void take_over(Step& step) {
  constexpr Millis one_look = std::chrono::seconds(3);
  const char* from_the_living =
      step.orders.claim ? "taken over by its resource's controller" : "taken over by the cancel";
  step.take_over(step.record.state == State::rolling_back ? cleanup_patience - one_look : Millis(0),
                 step.record.owner_alive ? from_the_living : "resumed: the process that owned it is gone");
}

void wait_for_owner(Step& step) {
  const auto* start = step.record.state.find<Unreleased>();
  const Millis patience =
      step.goal<goal::Cancel>() ? cleanup_patience : owner_patience + (start ? start->wait_for_mounts : Millis(0));
  step.wait_on_others();
  if (step.record.state == State::queued && !step.has_reached(step.record.quota_wait->deadline + patience)) return;
  if (step.has_waited(patience)) step.give_up("the process that owns it is alive, but has not settled it");
}

}  // namespace

bool is_open_to_cancel(const Submission& record) {
  const bool has_outcome = is_final(record.state) && record.state != State::rolled_back;
  return record.cancelled_by.empty() && !has_outcome;
}

bool journal_cancel(Step& step) {
  Submission& record = step.record;
  auto* cancel = step.goal<goal::Cancel>();
  if (!cancel || !is_open_to_cancel(record)) return false;

  record.cancelled_by = cancel->actor;
  cancel->is_new = true;
  const bool failed_first = record.state == State::rolling_back || record.state == State::rolled_back;
  const std::string reason = cancel_reason(record) + (failed_first ? ", after: " + record.cause.message : "");
  if (may_be_creating(record) && record.owner_alive && !step.is_mine()) {
    if (failed_first) record.cause = reason;
    step.note(reason);
  } else {
    step.enter(State::rolling_back, reason);
  }
  return true;
}

bool take_charge(Step& step) {
  const Submission& record = step.record;
  if (is_left_to_daemon(record)) return may_release(step);
  if (!needs_owner(record)) return true;
  // The owner of a resource's run may be a daemon that has since become a standby.
  constexpr Millis claimants_patience = std::chrono::seconds(10);
  const bool may_seize = (step.cancel_is_new() && !may_be_creating(record)) ||
                         (step.orders.claim && !step.is_mine() && step.has_waited(claimants_patience));
  if (!step.is_mine() && record.owner_alive && !may_seize) {
    wait_for_owner(step);
    return false;
  }
  const bool is_wanted = record.cancelled_by.empty() && !step.goal<goal::RollBack>();
  if (is_unreleased(record.state) && is_of_resource(record) && is_wanted && !step.orders.claim) {
    follow_unclaimed(step);
    return false;
  }
  if (is_unreleased(record.state) && !may_release(step)) return false;
  if (!step.is_mine()) take_over(step);
  return !step.has_moved();
}

}  // namespace relight

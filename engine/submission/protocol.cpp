#include "engine/submission/protocol.hpp"

#include "engine/submission/receipt.hpp"

// The submission protocol, in the order in which it happens.
//
// A state's function runs from its top after every event. Each action in it returns true once it is done, and false
// while it waits for a reply or when it has made another move, such as rolling back. Every `enter` is on disk before
// the next state sends anything, so after a crash the same function carries on in another process.
namespace relight {
namespace {

void when_queued(Step& step) {
  if (await_turn(step)) admit_from_queue(step);
}

void when_accepted(Step& step) {
  if (!check_not_run_elsewhere(step) || !choose_route(step) || !keep_mounted_claims(step)) return;
  for (const Resource& resource : step.plan().pre_resources) {
    if (!create_pre_resource(step, resource)) return;
  }
  if (!create_pod(step)) return;
  step.enter(State::created, *step.launching().gated ? "the pod exists, held by the scheduling gate"
                                                     : "the pod exists, held by its missing conf ConfigMap");
}

void when_created(Step& step) {
  if (!check_pod(step)) return;
  const Plan& plan = step.plan();
  bool complete = true;
  for (const Resource& resource : plan.pre_resources) complete &= give_owner(step, resource);
  for (const Resource& resource : plan.owned) complete &= create_owned(step, resource);
  if (*step.launching().gated) complete &= create_owned(step, plan.latch);
  if (!complete || !await_mounts(step)) return;
  if (step.orders.claim && !step.orders.claim(step)) return;
  step.enter(State::provisioned, "everything but the release is done");
}

void when_provisioned(Step& step) {
  if (!check_pod(step)) return;
  if (*step.launching().gated) {
    if (lift_gate(step)) step.enter(State::released, "the scheduling gate is lifted");
  } else {
    if (create_latch(step)) step.enter(State::released, "the pod has no gate of ours, and its conf ConfigMap exists");
  }
}

void when_released_or_running(Step& step) {
  if (!look_at_driver(step)) return;
  if (record_ending(step) || record_deletion(step)) return;
  if (step.record.state == State::released) {
    // The code says who began a deletion, which the pod will not be there to say.
    const Cause::Code code = step.record.deletion_seen ? step.record.cause.code : Cause::Code::other;
    if (step.pod.driver->started) return step.enter(State::running, {"the driver runs", code});
    if (!explain_pending(step)) return;
  }
  if (!step.orders.wait) step.finish();
}

void when_rolling_back(Step& step) {
  if (!may_clean_up(step)) return;
  const bool cancelled = !step.record.cancelled_by.empty();
  if (!(cancelled ? delete_cancelled_pods(step) : withdraw_pod(step))) return;
  if (!delete_ownerless(step)) return;
  const State end = cancelled ? State::cancelled : step.record.state.as<RollingBack>().ends_as;
  end_attempt(step, {end, std::nullopt, step.record.cause});
}

// A create can land after its submission has ended.
void when_ended(Step& step) {
  if (!confirm_loss(step) || !examine_found_failure(step) || !check_receipt(step)) return;
  if (step.sweeps() && !(may_clean_up(step) && sweep_pod(step) && delete_ownerless(step))) return;
  if (delete_ended_driver(step)) step.finish();
}

}  // namespace

void advance(Step& step) {
  if (journal_cancel(step) || !take_charge(step)) return;
  if (is_foreign(step.record) && follow_foreign(step)) return;
  switch (step.record.state) {
    case State::queued: return when_queued(step);
    case State::accepted: return when_accepted(step);
    case State::created: return when_created(step);
    case State::provisioned: return when_provisioned(step);
    case State::released:
    case State::running: return when_released_or_running(step);
    case State::rolling_back: return when_rolling_back(step);
    case State::succeeded:
    case State::failed:
    case State::lost:
    case State::rolled_back:
    case State::cancelled: return when_ended(step);
  }
}

}  // namespace relight

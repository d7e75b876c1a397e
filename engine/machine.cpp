#include "engine/machine.hpp"

#include <functional>

#include "engine/objects.hpp"
#include "engine/protocol.hpp"
#include "engine/retry.hpp"
#include "engine/step.hpp"

// An event only adds to what the machine knows. What to do about it is decided in protocol.cpp.
namespace relight {
namespace {

using namespace std::chrono_literals;

void absorb(Step& /*step*/, event::Woken& /*woken*/) {}

void absorb(Step& step, event::Replied& replied) { step.calls.record_reply(replied.call, std::move(replied.reply)); }

void absorb(Step& step, event::PodSeen& seen) {
  if (uid_of(*seen.pod) != step.record.pod_uid) return;
  step.observe(*seen.pod);
  step.machine.pod_gone |= seen.deleted;
}

void absorb(Step& step, event::PodMissing& /*missing*/) { step.machine.pod_gone = true; }

// A job of many hours should outlast an API server's upgrade, but a watch that is forbidden will stay so.
void absorb(Step& step, event::WatchFailed& failed) {
  constexpr Millis gap_between_outages = 2min;
  auto& outage = step.machine.watch_outage;
  if (!outage || step.now.steady - outage->latest > gap_between_outages) outage = {step.now.steady, step.now.steady};
  outage->latest = step.now.steady;
  if (is_live(step.record.state) && outage->latest - outage->began > (is_refusal(failed.reply) ? Millis(30s) : 1h)) {
    step.machine.gave_up = describe_failure("watch the driver's pod", failed.reply);
  }
}

void take_other_writers_row(Step& step, Submission& stored) {
  if (stored.state != step.record.state) step.machine.entered_at = step.now.steady;
  step.machine.orders.began_here &= stored.owner == step.machine.self.owner;
  step.machine.lost_by_another |= step.machine.orders.wait && is_live(step.record.state) && stored.state == State::lost;
  step.record = std::move(stored);
  step.calls.forget();
}

void absorb(Step& step, event::Committed& committed) {
  step.machine.committing = false;
  if (committed.applied) {
    step.record = std::move(committed.stored);
  } else {
    step.machine.noted.clear();  // the last of them did not reach the journal
    take_other_writers_row(step, committed.stored);
  }
}

void absorb(Step& step, event::RowChanged& changed) {
  if (step.machine.committing) return;  // the commit's own result will tell
  if (changed.stored.revision == step.record.revision) step.record.owner_alive = changed.stored.owner_alive;
  if (changed.stored.revision > step.record.revision) take_other_writers_row(step, changed.stored);
}

// Following a driver has no effects, so a waiter can still report the true outcome.
void absorb(Step& step, event::JournalFailed& failed) {
  step.machine.committing = false;
  if (needs_owner(step.record) || step.machine.orders.repairs) step.machine.gave_up = failed.message;
}

void absorb(Step& step, event::Interrupted& interrupted) {
  Orders& orders = step.machine.orders;
  if (needs_owner(step.record) && step.is_mine()) {
    orders.roll_back = "interrupted by " + interrupted.signal;
    orders.wait = false;
  } else if (orders.wait || !is_live(step.record.state)) {
    step.machine.gave_up = "detached by " + interrupted.signal;
  }
}

void absorb(Step& step, event::CancelOrdered& ordered) { step.machine.orders.cancel_by = ordered.actor; }

void begin(Machine& machine, Now now) {
  machine.entered_at = now.steady;
  machine.noted = std::move(machine.orders.noted);
  if (!machine.orders.seen) return;
  machine.driver = std::move(machine.orders.seen->driver);
  machine.deletion_seen = machine.orders.seen->deletion_seen;
  machine.pod_gone = machine.orders.seen->gone;
}

}  // namespace

Decision step(Machine& machine, Event event, Now now) {
  if (!machine.entered_at) begin(machine, now);
  machine.calls.begin_pass(now.steady, std::hash<std::string>()(machine.record.app_id));
  Step pass(machine, now);
  std::visit([&](auto& happened) { absorb(pass, happened); }, event);
  if (machine.committing) return {};
  advance(pass);
  return pass.conclude();
}

}  // namespace relight

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/submission/protocol.hpp"

namespace relight {
namespace {

// While the queue ahead is moving, a request is rather held for this long than answered with "queued".
constexpr Millis turn_patience = std::chrono::seconds(5);

const QuotaQueue* queue_of(const Step& step) {
  return is_of_resource(step.record) && !step.orders.claim ? nullptr : step.orders.queue;
}

// The sums cannot know what admission will add, and some users may not read the quotas at all. False while it waits.
bool ask_server(Step& step, Turn& turn) {
  std::vector<std::pair<const Resource*, const Reply*>> replies;
  for (const Resource* resource : step.plan().in_order()) {
    const auto exists = [&](const ObjectRecord& known) {
      return known.path() == resource->path() && !known.uid.empty();
    };
    // A full quota refuses even the create of an object that exists.
    if (resource->may_exist || std::ranges::any_of(step.record.objects, exists)) continue;
    replies.emplace_back(resource, step.calls.probe(resource->name(), dry_create(*resource, {})));
  }
  if (std::ranges::any_of(replies, [](const auto& one) { return !one.second; })) return false;
  turn.kind = Turn::Kind::go;  // any other refusal is the real create's to report
  for (const auto& [resource, reply] : replies) {
    const bool is_out_of_reach = !reply->ok() && !is_refusal(*reply);
    if (!is_out_of_reach && code_of(*reply) != Cause::Code::quota) continue;
    const Cause why(describe_failure("create " + title_of(*resource), *reply), Cause::Code::quota);
    turn = {exceeds_whole_quota(*reply) ? Turn::Kind::never : Turn::Kind::wait, why, 1};
    step.calls.again_all();
    queue_of(step)->on_refused(step.record, why);
    break;
  }
  return true;
}

// Those behind the first would all write a line whenever anything changed.
void note_the_reason(Step& step, const Turn& turn) {
  Cause& cause = step.record.cause;
  if (cause == turn.why || (turn.position > 1 && cause.code == Cause::Code::quota)) return;
  cause = turn.why;
  step.note(cause.message);
}

}  // namespace

bool await_turn(Step& step) {
  const Submission& record = step.record;
  const QuotaQueue* queue = queue_of(step);
  Turn turn = queue ? queue->turn_of(record) : Turn();
  if (turn.kind == Turn::Kind::ask_server && !ask_server(step, turn)) return false;
  if (turn.kind == Turn::Kind::go) return true;
  if (turn.kind == Turn::Kind::never) step.roll_back(turn.why.after("it can never fit: "));

  if (turn.kind == Turn::Kind::wait) {
    step.outcome.waiting_for = waiting_for_quota(record.ns, turn.position, turn.why.message);
    note_the_reason(step, turn);
  } else if (queue && !step.has_waited(turn_patience)) {
    return false;
  }
  if (step.has_reached(record.quota_wait->deadline))
    step.roll_back({"the wait for quota is over: " + record.cause.message, Cause::Code::quota});
  if (!step.has_moved() && step.orders.resumes_once_queued &&
      !std::exchange(step.record.state.as<Unreleased>().resumable, true))
    step.note("its caller is told that it is queued, so it outlives this daemon");
  step.orders.wait || step.orders.stays_in_queue ? step.wait_on_others() : step.finish();
  return false;
}

void admit_from_queue(Step& step) {
  Submission& record = step.record;
  const Instant now = step.now.on_server();
  record.state.as<Unreleased>().resume_deadline += now - record.admitted_on_server();
  record.quota_wait->admitted_at = now;
  step.enter(State::accepted, "admitted: the quota has room");
}

void meet_full_quota(Step& step, const Cause& refusal) {
  Submission& record = step.record;
  if (!record.quota_wait && !has_batch_scheduler(step.plan().pod.body))
    return step.roll_back({refusal.message + "; with spark.relight.waitForQuota=DURATION it would wait", refusal.code});
  if (!record.quota_wait || record.quota_wait->deadline <= step.now.on_server()) return step.roll_back(refusal);
  if (record.state != State::accepted) return give_up_place(step, refusal, default_resume_window);  // it has a pod
  if (const QuotaQueue* queue = queue_of(step)) queue->on_refused(record, refusal);
  step.outcome.refusal.reset();
  step.enter(State::queued, refusal);
}

void give_up_place(Step& step, const Cause& cause, Millis kept_for) {
  if (step.has_moved()) return;
  step.record.quota_wait->place_kept_until = step.now.on_server() + kept_for;
  step.roll_back(cause);
}

}  // namespace relight

#include "engine/submission/step.hpp"

#include <algorithm>

#include "engine/submission/executor_tally.hpp"
#include "engine/submission/stamp.hpp"

namespace relight {
namespace {

bool may_follow(State from, State to) {
  if (to == State::queued) return from == State::accepted;
  if (is_unreleased(to)) return static_cast<int>(to) == static_cast<int>(from) + 1;
  if (from == State::lost) return is_known_outcome(to);              // a correction
  if (from == State::rolled_back) return to == State::rolling_back;  // a cancel
  return !is_final(from);
}

}  // namespace

Step::Step(SubmissionMachine& machine, Now time)
    : record(machine.outcome_.record),
      outcome(machine.outcome_),
      orders(machine.orders_),
      pod(machine.orders_.pod),
      calls(machine.calls_),
      now(time),
      machine_(machine) {
  calls.begin_pass(now.steady, std::hash<std::string>()(record.app_id));
  outcome.requeue_after.reset();
  if (record.plan()) plan_ = record.state.as<Unreleased>().plan;
}

const Plan& Step::plan() const {
  invariant(plan_ != nullptr, "only a submission that has its plan is built");
  return *plan_;
}

std::optional<Executors> Step::executors() const {
  if (auto followed = orders.executors && !is_final(record.state) ? orders.executors(record) : std::nullopt)
    return followed;
  return record.executors ? std::optional(*record.executors) : std::nullopt;
}

void Step::enter(State state, const Cause& cause) {
  if (has_moved()) return;
  invariant(may_follow(record.state, state), "a submission moves only as the protocol allows");
  invariant(state <= State::accepted || state == State::rolling_back || is_final(state) || !record.pod_uid.empty(),
            "a pod's UID is on the record");
  record.state.enter(state);
  record.cause = cause;
  if (needs_owner(record)) record.owner = machine_.self_.owner;
  if (is_final(state) && record.quota_wait) record.quota_wait->footprint.reset();
  if (is_live(state)) {
    if (!record.released_at) record.released_at = now.wall;
    begin_start_timeout(record, now);
  }
  if (pod.driver) copy_facts(*pod.driver, record);
  machine_.entered_at_ = now.steady;
  note(record.cause.message);
}

void Step::end(const Ending& ending) {
  if (has_moved()) return;
  std::optional<Executors> last = record.released_at ? executors() : std::nullopt;
  enter(ending.state, ending.cause);
  Ended& ended = record.state.as<Ended>();
  ended.exit_code = ending.exit_code;
  if (ending.at) ended.at = not_before(record.started_at ? record.started_at : record.released_at, *ending.at);
  if (const auto& evidence = closing().evidence) ended.error = evidence->error;
  if (!last || !last->ongoing) return;
  ended.cost = close_tally(*last, pod.driver, ending.at, now.on_server());
  record.executors = std::make_shared<const Executors>(std::move(*last));
}

void Step::begin_cleanup(State ends_as, const Cause& cause) {
  if (has_moved()) return;
  enter(State::rolling_back, cause);
  record.state.as<RollingBack>().ends_as = ends_as;
}

void Step::roll_back(const Cause& cause) {
  if (is_foreign(record)) return give_up(cause);
  // From `provisioned` on a release may have landed unseen, so `rolled_back` has to be proven.
  // Another daemon can release a resource's pod from its creation on.
  const bool may_be_released =
      record.state == State::provisioned || (is_of_resource(record) && !record.pod_uid.empty());
  begin_cleanup(may_be_released ? State::lost : State::rolled_back, cause);
}

void Step::note(const std::string& text) {
  if (!has_moved()) entry_ = {now.wall, record.state, orders.actor.value_or(machine_.self_.actor), text};
}

bool Step::note_once(const std::string& text) {
  constexpr std::size_t most_notes = 32;
  if (has_moved() || outcome.noted.size() >= most_notes || !outcome.noted.insert(text).second) return false;
  note(text);
  return true;
}

void Step::take_over(Millis waited, const std::string& text) {
  machine_.entered_at_ = std::max(machine_.entered_at_, now.steady - waited);
  record.owner = machine_.self_.owner;
  note(text);
}

void Step::fail_write(const std::string& action, const Reply& reply) {
  if (!has_moved()) outcome.refusal = Refusal{reply.status, false, is_overload(reply)};
  fail(cause_of_failure(action, reply), is_refusal(reply));
}

void Step::fail_read(const std::string& action, const Reply& reply) { fail(cause_of_failure(action, reply), false); }

void Step::fail(const Cause& cause, bool refused) {
  const bool nothing_exists = knows_every_request() && !calls.may_have_created_anything();
  const auto* start = record.state.find<Unreleased>();
  start && (refused || nothing_exists || !start->resumable) ? roll_back(cause) : give_up(cause);
}

void Step::give_up(const Cause& why) {
  if (has_moved()) return;
  outcome.unsettled = why.message;
  const bool is_retry = goal<goal::Recover>() && goal<goal::Recover>()->is_retry;
  if (!needs_owner(record) || !is_mine() || is_retry) return finish();
  // The record's cause is kept: a failed cleanup must not hide the first failure.
  note(why.after(holdup_opening).message);
  entry_->holdup = why.code;
}

void Step::finish() {
  if (!has_moved()) decision_.finished = true;
}

bool Step::has_waited(Millis since_entering_state) {
  return has_passed(machine_.entered_at_ + since_entering_state - now.steady);
}

bool Step::has_reached(Instant deadline_on_server) { return is_due(deadline_on_server - now.on_server()); }

bool Step::is_due(Millis remaining) {
  if (has_passed(remaining)) return true;
  outcome.requeue_after = std::min(remaining, outcome.requeue_after.value_or(remaining));
  return false;
}

bool Step::has_passed(Millis remaining) {
  if (remaining <= Millis(0)) return true;
  decision_.wake_after = std::min(remaining, decision_.wake_after.value_or(remaining));
  return false;
}

Decision Step::conclude() {
  if (has_moved()) calls.forget();
  if (entry_) {
    outcome.last_entry = entry_->reason;
    if (goal<goal::Start>() && record.kubernetes_user.empty() && orders.kubernetes_user)
      record.kubernetes_user = *orders.kubernetes_user;
    Change change{.submission = record,
                  .entry = *entry_,
                  .had_ended = is_final(machine_.on_disk_.state),
                  .was_queued = machine_.on_disk_.state == State::queued};
    if (const auto* read = std::get_if<Closing>(&machine_.scratch_)) {
      change.details = read->details;
      change.log_tail = read->log_tail.value_or("");
      if (read->evidence && record.state == State::failed) change.log_tail = read->evidence->log_tail;
    }
    return {std::move(change)};
  }
  if (decision_.finished) return {.finished = true};
  decision_.calls = calls.end_pass();
  decision_.waits_on_others |= calls.is_waiting_on_others();
  if (const auto due = calls.next_due()) has_passed(*due - now.steady);
  return std::move(decision_);
}

}  // namespace relight

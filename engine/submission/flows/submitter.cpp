#include "engine/submission/flows/submitter.hpp"

#include <fmt/format.h>

#include <utility>

#include "engine/submission/flows/flows.hpp"
#include "engine/submission/protocol.hpp"

namespace relight {
namespace {

Orders replacing() { return {goal::RollBack{"replaced by a repeat with other settings"}}; }

// A made-up id is new. But a deadline needs the server's time, which the look-up tells.
bool needs_look_up(const Job& job) {
  return job.id || job.on_interrupt == OnInterrupt::resume || job.wait_for_mounts > Millis(0) ||
         job.wait_for_quota > Millis(0);
}

}  // namespace

// Most ids are new. The insert applies only if this one is, so with a plan at hand it takes the place of the look-up.
// That and the one render are a tenth of the daemon's CPU.
void Submitter::begin() {
  if (request_.first_plan) prepared_[1] = *std::exchange(request_.first_plan, std::nullopt);
  if (request_.dry_run) return rehearse();
  const bool has_no_pod = engine_.is_surely_absent && engine_.is_surely_absent(request_.identity.id_label);
  has_no_pod&& prepared_.contains(1) && !engine_.active.interruption() ? start(1, std::nullopt) : look_up();
}

void Submitter::interrupt() {
  if (!writing_) finish(fail(Error::Kind::failed, "interrupted by " + engine_.active.interruption().value_or("")));
}

void Submitter::look_up() {
  constexpr int most_rounds = 16;
  if (engine_.active.interruption()) return interrupt();
  if (++rounds_ == 1 && !needs_look_up(request_.job)) return start(1, std::nullopt);
  if (rounds_ > most_rounds)
    return finish(fail(Error::Kind::unsettled, "other processes keep changing this id's submission"));
  // A later round has met a pod that the watch may not have shown yet.
  catch_up(engine_, request_.identity, rounds_ == 1, [this](const Result<Latest>& latest) {
    if (!latest) return finish(tl::unexpected(latest.error()));
    if (done_) judge(*latest);
  });
}

void Submitter::judge(const Latest& latest) {
  const std::optional<Submission>& current = latest.current();
  if (current && current->row == 0) return adopt(latest);

  const Admission admission = admit(request_.job, current, current && current->row == fresh_row_);
  switch (admission.kind) {
    case Admission::Kind::start:
      if (!latest.unended_pod) return start(admission.attempt, current);
      return finish(fail(Error::Kind::failed,
                         fmt::format("attempt {} cannot start while the driver in Pod {}/{} may still be running",
                                     admission.attempt, request_.job.ns, *latest.unended_pod)));
    case Admission::Kind::settle:
      // A request does not stay with what is queued.
      if (current->state == State::queued && !stays_in_queue() && (current->owner_alive || is_left_to_daemon(*current)))
        return finish(Submitted{{*current}});
      return settle(*current, {});
    case Admission::Kind::replace:
      return prepare(current->attempt, [this, record = *current] { settle(record, replacing()); });
    case Admission::Kind::attach:
      if (!admission.message.empty() && request_.progress.on_warning) request_.progress.on_warning(admission.message);
      if (!request_.wait) return finish(Submitted{{*current}});
      return run(*current, {.wait = true}, request_.progress,
                 [this](Outcome outcome) { finish(Submitted{std::move(outcome)}); });
    case Admission::Kind::report: return finish(Submitted{.outcome = {*current}, .ended_earlier = true});
    case Admission::Kind::refuse: return finish(fail(Error::Kind::bad_input, admission.message));
  }
}

void Submitter::adopt(const Latest& latest) {
  const Submission& found = *latest.found;
  const std::optional<Submission>& follows = latest.journaled;
  if (!is_unreleased(found.state)) {
    return insert(found, follows, [this](const Submission& stored) {
      fresh_row_ = stored.row;
      look_up();
    });
  }
  if (found.settings_digest != request_.job.settings_digest) {
    return prepare(found.attempt, [=, this] {
      insert(found, follows, [this](const Submission& stored) { settle(stored, replacing()); });
    });
  }
  render(found.attempt, found.app_id, [=, this](const NewStart& start, Plan plan) {
    insert(adopt_with_plan(found, start, std::move(plan)), follows,
           [this](const Submission& stored) { settle(stored, {}); });
  });
}

// Settings that cannot be rendered must not cost the earlier start its pod.
void Submitter::prepare(int attempt, std::function<void()> prepared) {
  render(attempt, std::nullopt, [this, attempt, prepared = std::move(prepared)](const NewStart& /*start*/, Plan plan) {
    prepared_[attempt] = std::move(plan);
    prepared();
  });
}

void Submitter::start(int attempt, const std::optional<Submission>& follows) {
  render(attempt, std::nullopt, [this, follows](const NewStart& start, Plan plan) {
    insert(accept(start, std::move(plan)), follows, [this](Submission stored) {
      // Where no daemon runs, those who leave receipts are the only ones to remove them.
      if (stored.wants_receipt) remove_old_receipts(engine_, {stored.ns}, [](bool /*more*/) {});
      run(std::move(stored), {.goal = goal::Start{}, .wait = request_.wait}, request_.progress,
          [this](Outcome outcome) {
            const bool never_ran = outcome.record.state == State::rolled_back;
            if (never_ran && (outcome.lost_race || outcome.record.gate_failed || outcome.record.keeps_place()))
              return look_up();
            finish(Submitted{.outcome = std::move(outcome), .is_repeat = false});
          });
    });
  });
}

void Submitter::settle(const Submission& record, Orders orders) {
  const bool cancelled_before = !record.cancelled_by.empty();
  // A start that is only being cleared away or refreshed is not this command's to show.
  const bool will_release = is_unreleased(record.state) && !std::holds_alternative<goal::RollBack>(orders.goal) &&
                            !cancelled_before &&
                            (record.state != State::queued || record.owner_alive || is_left_to_daemon(record));
  run(record, std::move(orders), will_release ? request_.progress : Progress{}, [=, this](Outcome outcome) {
    // A rerun must not revive what was cancelled after this command began.
    const bool cancelled_meanwhile = outcome.record.state == State::cancelled && !cancelled_before;
    if (outcome.unsettled || cancelled_meanwhile || engine_.active.interruption()) {
      return finish(Submitted{std::move(outcome)});
    }
    fresh_row_ = outcome.record.row;
    look_up();
  });
}

void Submitter::render(int attempt, std::optional<std::string> app_id,
                       std::function<void(const NewStart&, Plan)> rendered) {
  const auto on_plan = [this, attempt, rendered = std::move(rendered)](Result<Plan> plan) {
    if (!plan) return finish(tl::unexpected(plan.error()));
    if (done_)
      rendered({request_.job, request_.identity, request_.caller, attempt, engine_.clock.now()}, std::move(*plan));
  };
  if (!app_id && prepared_.contains(attempt)) return on_plan(std::move(prepared_.extract(attempt).mapped()));
  request_.render(attempt, std::move(app_id), on_plan);
}

void Submitter::insert(Submission record, const std::optional<Submission>& follows,
                       std::function<void(Submission)> inserted) {
  Json details = record.settings_digest == request_.job.settings_digest ? request_.job.details : Json();
  if (record.plan() && !record.plan()->uploads.empty()) details["uploads"] = record.plan()->uploads;
  writing_ = true;
  (record.plan() ? insert_start : insert_row)(
      engine_, {std::move(record), follows, std::move(details), request_.caller.actor},
      [this, inserted = std::move(inserted)](Result<std::optional<Submission>> stored) {
        writing_ = false;
        if (!stored) return finish(tl::unexpected(stored.error()));
        *stored ? inserted(std::move(**stored)) : look_up();
      });
}

void Submitter::run(Submission record, Orders orders, Progress progress, std::function<void(Outcome)> ran) {
  writing_ = true;
  orders.actor = request_.caller.actor;
  orders.stays_in_queue = stays_in_queue();
  orders.resumes_once_queued = !stays_in_queue() && !request_.job.on_interrupt;
  const bool is_mine_to_admit = stays_in_queue() ? record.origin != api_origin : record.origin == api_origin;
  if (is_mine_to_admit) orders.queue = engine_.quota_queue.if_running();
  engine_.active.run(std::move(record), std::move(orders), std::move(progress),
                     [this, ran = std::move(ran)](Outcome outcome) {
                       writing_ = false;
                       if (outcome.record.gate_failed) do_without_gate(outcome.record);
                       ran(std::move(outcome));
                     });
}

void Submitter::do_without_gate(const Submission& failed) {
  request_.job.use_gate = false;
  if (failed.state == State::rolled_back && request_.progress.on_warning)
    request_.progress.on_warning(failed.cause.message + "; starting afresh without the gate");
}

void Submitter::rehearse() {
  find_latest(engine_, request_.identity, false, [this](const Result<Latest>& latest) {
    if (!latest) return finish(tl::unexpected(latest.error()));
    const Admission admission = admit(request_.job, latest->current(), true);
    if (admission.kind == Admission::Kind::refuse) return finish(fail(Error::Kind::bad_input, admission.message));
    if (admission.kind != Admission::Kind::start) return finish(Submitted{{*latest->current()}});
    render(admission.attempt, std::nullopt, [this](const NewStart& start, Plan plan) {
      run(accept(start, std::move(plan)), {.dry_run = true, .protocol = try_creates}, {}, [this](Outcome outcome) {
        if (outcome.unsettled) return finish(fail(Error::Kind::unsettled, *outcome.unsettled));
        finish(Submitted{.outcome = std::move(outcome), .is_repeat = false});
      });
    });
  });
}

void Submitter::finish(Result<Submitted> result) {
  if (done_) std::exchange(done_, nullptr)(std::move(result));
}

}  // namespace relight

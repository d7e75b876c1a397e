#include "engine/controllers/application/runs.hpp"

#include <algorithm>

#include "engine/submission/flows/lookup.hpp"
#include "engine/submission/protocol.hpp"

namespace relight::application {
namespace {

using Rows = std::vector<Submission>;

constexpr int recent_rows = 16;
constexpr Millis after_a_lost_race{100};

std::optional<Submission> latest_of(const Rows& rows) {
  return rows.empty() ? std::nullopt : std::optional(rows.front());
}

// History counts on through edits and namesakes, which the status does not.
int attempt_after(const Rows& rows, int at_least) {
  if (rows.empty()) return at_least;
  return std::max(at_least, rows.front().attempt + (rows.front().state == State::rolled_back ? 0 : 1));
}

// Another start of the same run would only wait all over again.
bool has_waited_in_vain(const Submission& row) {
  return row.state == State::rolled_back && row.cause.code == Cause::Code::quota && row.quota_wait &&
         !row.keeps_place();
}

Orders withdrawing() {
  return {goal::RollBack{"withdrawn from the queue: its SparkApplication no longer asks for it"}};
}

// The journal has no plan of it, so its settings are read from its pod and its ConfigMap, for the next commit.
void describe_and_advance(Step& step) {
  if (step.record.state != State::released || describe_driver(step)) advance(step);
}

// A start timeout goes as spark.relight.startTimeout does, so that history has that cause. Any other stop is a cancel.
Orders orders_to_stop(const Submission& row, const Cause& why) {
  if (is_unreleased(row.state) && !is_foreign(row)) return {goal::RollBack{"withdrawn by " + why.message}};
  if (row.state == State::rolling_back) return {};
  Orders orders;
  if (!why.is_pending() && !is_final(row.state)) orders.goal = goal::Cancel{why.message};
  orders.protocol = [why, has_log = row.started_at.has_value(), times_out = why.is_pending()](Step& step) mutable {
    if (has_log && !keep_log_tail(step)) return;
    has_log = false;
    if (step.record.state != State::released || !std::exchange(times_out, false)) return advance(step);
    const Cause& known = step.record.cause;
    step.begin_cleanup(State::failed, {why.message, known.is_pending() ? known.code : why.code});
  };
  return orders;
}

}  // namespace

void Runs::carry_out(const Errand& errand, const Dialect& dialect, const Json& resource, const Listener& listener) {
  if (const auto* begin = std::get_if<errand::Start>(&errand)) return start(*begin, dialect, resource, listener);
  if (const auto* wanted = std::get_if<errand::FindRow>(&errand)) return find_row(*wanted, resource, listener);
  const auto& stop = std::get<errand::Stop>(errand);
  run(*stop.row, orders_to_stop(*stop.row, stop.why), listener);
}

Query Runs::rows_of(const std::string& ns, const std::string& name) const {
  return {.cluster = engine_.cluster, .namespaces = {ns}, .id = name, .limit = recent_rows};
}

void Runs::start(const errand::Start& wanted, const Dialect& dialect, const Json& resource, const Listener& listener) {
  engine_.journal.find(
      rows_of(namespace_of(resource), object_name(resource)), [=, this, &dialect](const Result<Rows>& rows) {
        rows ? start_after(*rows, wanted, dialect, resource, listener) : listener.done(tl::unexpected(rows.error()));
      });
}

void Runs::start_after(const Rows& rows, const errand::Start& wanted, const Dialect& dialect, const Json& resource,
                       const Listener& listener) {
  const RunNames& names = wanted.names;
  if (!rows.empty() && is_left_to_daemon(rows.front()) && is_of_resource(rows.front()) &&
      rows.front().app_id != names.app_id) {
    return run(rows.front(), withdrawing(), {[=, this, &dialect](const ErrandResult& withdrawn) {
                 withdrawn.value()->unsettled
                     ? listener.done(fail(Error::Kind::unsettled, *withdrawn.value()->unsettled))
                     : start(wanted, dialect, resource, listener);
               }});
  }
  const auto earlier = std::ranges::find(rows, names.app_id, &Submission::app_id);
  const bool goes_on =
      earlier != rows.end() && !is_foreign(*earlier) && (!is_final(earlier->state) || earlier->released_at);
  const bool is_called = goes_on && earlier->state == State::queued && wanted.has_turn;
  if (goes_on && !needs_owner(*earlier) && !is_called) return listener.done(Outcome{*earlier});
  if (earlier != rows.end() && has_waited_in_vain(*earlier)) return listener.done(Outcome{*earlier});
  if (goes_on && dialect.read(resource).phase == Phase::submitted)  // so the status needs nothing of a plan
    return run(*earlier, {.claim = claim_for(dialect, resource, {names})}, listener);

  const std::string& ns = namespace_of(resource);
  const Identity identity{ns, object_name(resource), tools_.id_label(ns, object_name(resource))};
  const Caller caller{engine_.cluster, engine_.self.actor, resource_origin, default_resume_window};
  const Now now = engine_.clock.now();
  const int attempt = attempt_after(rows, dialect.read(resource).attempt);
  RenderedRun rendered;
  try {
    rendered = tools_.render(resource, names, now.wall);
  } catch (const BadInput& error) {
    const Submission row{.cluster = engine_.cluster,
                         .ns = ns,
                         .id = identity.id,
                         .id_label = identity.id_label,
                         .attempt = attempt,
                         .app_id = names.app_id,
                         .app_name = identity.id,
                         .origin = resource_origin,
                         .actor = caller.actor,
                         .pod_name = names.pod_name,
                         .labels = {{dialect.kind.name_label, identity.id}},
                         .accepted_at = now.wall,
                         .state = State::rolled_back,
                         .cause = {error.what(), Cause::Code::invalid}};
    return insert_row(engine_, {row, latest_of(rows)}, [listener, message = row.cause.message](const auto& /*stored*/) {
      listener.done(fail(Error::Kind::bad_input, message));
    });
  }
  const Orders orders{
      .claim = claim_for(dialect, resource,
                         {.names = {names.app_id, names.submission, rendered.plan.pod.name()}, .ui = rendered.ui}),
      .queue = engine_.quota_queue.if_running()};
  if (goes_on) return run(*earlier, orders, listener);

  std::ranges::for_each(rendered.warnings, listener.on_ignored_field);
  rendered.job.on_interrupt = OnInterrupt::resume;
  Submission row = accept({rendered.job, identity, caller, attempt, now}, std::move(rendered.plan));
  insert_start(engine_, {std::move(row), latest_of(rows), rendered.job.details},
               [=, this](Result<std::optional<Submission>> stored) {
                 if (stored && *stored) return run(std::move(**stored), orders, listener);
                 listener.done(fail(Error::Kind::unsettled,
                                    stored ? "another process has just added to its history" : stored.error().message));
               });
}

void Runs::withdraw(std::int64_t row) {
  engine_.journal.find_first({.row = row}, [this](const Result<std::optional<Submission>>& found) {
    if (found && *found && (*found)->state == State::queued) run(**found, withdrawing(), {[](const ErrandResult&) {}});
  });
}

void Runs::find_row(const errand::FindRow& wanted, const Json& resource, const Listener& listener) {
  const auto is_wanted = [wanted, since = created_at(resource)](const Submission& row) {
    if (!wanted.pod_uid.empty()) return row.pod_uid == wanted.pod_uid;
    // Not a late twin's row, nor that of a deleted namesake's driver.
    return row.released_at && (wanted.app_id.empty() ? row.accepted_on_server() >= since : row.app_id == wanted.app_id);
  };
  const Query query{.cluster = engine_.cluster,
                    .namespaces = {namespace_of(resource)},
                    .pod_name = wanted.pod_name,
                    .limit = recent_rows,
                    .with_plans = false};
  engine_.journal.find(query, [is_wanted, listener](const Result<Rows>& rows) {
    if (!rows) return listener.done(tl::unexpected(rows.error()));
    const auto found = std::ranges::find_if(*rows, is_wanted);
    listener.done(found == rows->end() ? std::nullopt : std::optional(Outcome{*found}));
  });
}

void Runs::run(Submission row, Orders orders, const Listener& listener) {
  if (ExecutorTracker* executors = recovery_.drivers.executors_in(row.ns))
    orders.executors = std::bind_front(&ExecutorTracker::executors_of, executors);
  engine_.active.run(std::move(row), std::move(orders), {.on_waiting = listener.on_waiting}, listener.done);
}

bool Runs::record_driver(const CachedDriver& driver, const Work& work) {
  if (driver.application.empty() || !driver.foreign_row) return false;
  Submission row = *driver.foreign_row;
  const auto insert = [this, driver, work](Submission found) {
    const auto after_latest = [=, this](const Rows& rows) mutable {
      // Another process on this journal may have been first, or a start of this run.
      const auto is_of_its_pod = [&](const Submission& other) {
        return other.pod_uid == found.pod_uid || (other.app_id == found.app_id && needs_owner(other));
      };
      if (std::ranges::any_of(rows, is_of_its_pod)) return work.done({.requeue_after = after_a_lost_race});
      found.attempt = attempt_after(rows, found.attempt);
      const auto follow = [=, this](Result<std::optional<Submission>> stored) {
        if (!stored || !*stored) return work.done({!stored, after_a_lost_race});
        recovery_.run(std::move(**stored), {.pod = driver.observed(), .protocol = describe_and_advance}, work, true);
      };
      insert_row(engine_, {found, latest_of(rows), {{"image", driver.image}}}, follow);
    };
    engine_.journal.find(rows_of(found.ns, found.id), or_fail<Rows>(recovery_.manager, work, after_latest));
  };
  const bool is_relights = !is_stock(row);
  row.id = driver.application;
  row.id_label = tools_.id_label(row.ns, row.id);
  row.origin = resource_origin;
  row.state.enter(State::released);
  row.released_at = row.accepted_at;
  if (!is_relights) row.cause = "found in the cluster, from its operator";
  if (!is_relights || driver.view.started) {
    insert(row);
  } else if (driver.view.gated) {
    work.done({});
  } else {
    engine_.client.get(row.objects.front().path(), [=](const Reply& latch) {
      const bool is_released = latch.ok() && is_owned_by(latch.body, row.pod_uid) && !is_blocker(latch.body);
      is_released ? insert(row) : work.done({.failed = !latch.ok() && !latch.is(404)});
    });
  }
  return true;
}

}  // namespace relight::application

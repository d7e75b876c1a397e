#include "engine/submission/flows/recovery.hpp"

#include <algorithm>

namespace relight {
namespace {

// The daemon needs every pod of its own, whatever the selector. A single pass reads those that it does not list.
DriverCache::Watched scope_of(const Manager& manager, const RecoveryOptions& options) {
  return {options.watched, options.watched != options.namespaces, manager.runs_for_ever() ? "" : options.selector};
}

}  // namespace

RecoveryContext::RecoveryContext(Manager& its_manager, Engine& its_engine, RecoveryOptions its_options)
    : manager(its_manager),
      engine(its_engine),
      options(std::move(its_options)),
      drivers(manager, engine, scope_of(manager, options)) {
  drivers.on_synced([this](bool /*is_relist*/) { std::ranges::for_each(resyncs_, &Task::wake); });
}

void RecoveryContext::run(Submission record, Orders orders, const Work& work, bool is_new) {
  if (!std::holds_alternative<goal::Recover>(orders.goal)) orders.goal = goal::Recover{};
  auto& recover = std::get<goal::Recover>(orders.goal);
  recover.resume_window = options.resume_window;
  recover.delete_ended_after = options.delete_ended_after;
  recover.is_retry = work.is_retry;
  if (auto earlier = noted_.extract(record.row)) recover.noted = std::move(earlier.mapped());
  orders.dry_run = options.dry_run;
  if (ExecutorTracker* executors = drivers.executors_in(record.ns))
    orders.executors = std::bind_front(&ExecutorTracker::executors_of, executors);
  const bool sweeps = recover.sweep;
  const auto report = [=, this, before = State(record.state)](const Outcome& outcome) {
    if (is_new || outcome.unsettled || !outcome.last_entry.empty() || outcome.withheld)
      options.on_outcome(before, outcome);
    for (const auto& listener : row_listeners_) listener(outcome.record);
    if (outcome.repaired) options.on_repair(*outcome.repaired);
    if (outcome.unsettled && !outcome.noted.empty()) noted_[outcome.record.row] = outcome.noted;
    // Where one late create has landed, another may yet.
    work.done(
        {outcome.unsettled.has_value(), sweeps && !outcome.noted.empty() ? latest_landing : outcome.requeue_after});
  };
  engine.active.run(std::move(record), std::move(orders), {.on_waiting = work.release_slot}, report);
}

void RecoveryContext::find_row(const Work& work, std::function<void(Submission)> found) {
  const auto if_any = [work, found = std::move(found)](std::optional<Submission> row) {
    row ? found(std::move(*row)) : work.done({});
  };
  engine.journal.find_first({.row = std::stoll(work.key)}, or_fail<std::optional<Submission>>(manager, work, if_any));
}

void RecoveryContext::queue_uncached(Whose whose, WorkQueue& queue, const Work& work) {
  using Rows = std::vector<std::int64_t>;
  if (!drivers.is_synced()) return work.done({});  // the end of the list asks again
  const auto find = [foreign = whose == Whose::foreign, scope = scope(), cached = drivers.uids()](Journal& journal) {
    Rows rows;
    for_each_unfinished(journal, scope, [&](const Submission& row) {
      if (row.state == State::queued || needs_owner(row)) return;
      if (is_foreign(row) == foreign && !cached.contains(row.pod_uid)) rows.push_back(row.row);
    });
    return rows;
  };
  const auto queue_them = [&queue, work](const Rows& rows) {
    for (const std::int64_t row : rows) queue.add(std::to_string(row));
    work.done({});
  };
  engine.journal.read<Rows>(find, or_fail<Rows>(manager, work, queue_them));
}

void RecoveryContext::resync_after(Millis delay) const {
  for (const Task& task : resyncs_) task.wake_after(delay);
}

void for_each_unfinished(Journal& journal, Query scope, const std::function<void(const Submission&)>& use) {
  constexpr int rows_per_page = 256;
  scope.unfinished = true;
  scope.with_plans = false;
  scope.limit = rows_per_page;
  while (true) {
    const std::vector<Submission> page = journal.find(scope);
    std::for_each(page.begin(), page.end(), use);
    if (page.size() < rows_per_page) return;
    scope.before_row = page.back().row;
  }
}

}  // namespace relight

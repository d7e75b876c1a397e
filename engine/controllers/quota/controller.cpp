#include "engine/controllers/quota/controller.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/submission/footprint.hpp"

namespace relight::quota {
namespace {

using namespace std::chrono_literals;
using Kind = Turn::Kind;

// Other processes join, leave and die without telling anyone. Only the journal is read for that.
constexpr Millis between_journal_reads = 500ms;

bool is_hopeless(const Room& room, const Submission& row) {
  const auto shortage = room.shortage_for(whole_demands(row));
  return shortage && shortage->is_for_ever;
}

}  // namespace

Controller::Controller(Manager& manager, Engine& engine, Options options)
    : manager_(manager),
      engine_(engine),
      options_(std::move(options)),
      namespaces_(manager.add_queue(8, std::bind_front(&Controller::reconcile, this))) {
  engine.quota_queue.is_needed = std::bind_front(&Controller::is_needed, this);
  engine.quota_queue.turn_of = std::bind_front(&Controller::turn_of, this);
  engine.quota_queue.on_refused = std::bind_front(&Controller::on_refused, this);
  if (options_.is_daemon)
    manager.add_task(Manager::Begins::after_informers, std::bind_front(&Controller::find_queues, this));
}

Ledger& Controller::ledger_of(const std::string& ns) {
  const std::string scope = options_.is_daemon && options_.namespaces.empty() ? "" : ns;
  if (const auto found = ledgers_.find(scope); found != ledgers_.end()) return found->second;
  const auto on_limits = [this](const std::string& its_ns) {
    if (!waiters_.contains(its_ns)) return;
    for (auto& [row, waiter] : waiters_[its_ns]) waiter.retry_at = 0ms;
    wake(its_ns);
  };
  const auto on_settled = [this] {
    for (const auto& [its_ns, waiters] : waiters_) wake(its_ns);
    for (const Arrival& arrival : std::exchange(arrivals_, {})) is_needed(arrival.ns, arrival.done);
  };
  const auto on_trouble = [this](const Informer::Trouble& trouble) {
    if (trouble.is_new) manager_.warn(describe_failure("watch what the queue for quota goes by", trouble.reply));
  };
  const Ledger::Listener listener{on_limits, std::bind_front(&Controller::wake, this), on_settled, on_trouble};
  return ledgers_.try_emplace(scope, engine_, scope, listener).first->second;
}

void Controller::wake(const std::string& ns) {
  if (waiters_.contains(ns)) namespaces_.add(ns);
}

void Controller::is_needed(const std::string& ns, const std::function<void(bool)>& done) {
  Ledger& ledger = ledger_of(ns);
  ledger.quota_watch().open();
  if (ledger.quota_watch().is_live()) return done(ledger.has_quota(ns));
  if (ledger.quota_watch().is_settled()) {  // only a refusal can tell of a quota, and a queue shows that one has
    return engine_.journal.find_first(
        {.cluster = engine_.cluster, .namespaces = {ns}, .with_plans = false, .queued = true},
        [done](const Result<std::optional<Submission>>& first) { done(first && first->has_value()); });
  }
  if (arrivals_.empty()) arrivals_timeout_ = engine_.clock.after(5s, [this] { answer_arrivals(); });
  arrivals_.push_back({ns, done});
}

// The API server is away, and the queue is a safe place to wait for it.
void Controller::answer_arrivals() {
  for (const Arrival& arrival : std::exchange(arrivals_, {})) arrival.done(true);
}

Turn Controller::turn_of(const Submission& row) {
  const auto [waiter, is_new] = waiters_[row.ns].try_emplace(row.row);
  if (is_new) wake(row.ns);
  return waiter->second.turn;
}

void Controller::on_refused(const Submission& row, const Cause& why) {
  constexpr Millis longest_pause = 15s;
  const Millis now = engine_.clock.now().steady;
  Waiter& waiter = waiters_[row.ns][row.row];
  waiter.turn = {Kind::wait, why, 1};
  waiter.refusal = why;
  waiter.retry_at = now + requeue_pause(++waiter.refusals, longest_pause, row.row + now.count());
  namespaces_.add_after(row.ns, between_journal_reads);
}

// Such as those that a killed daemon has left.
void Controller::find_queues(const Work& work) {
  using Names = std::vector<std::string>;
  const auto wake_them = [this, work](const Names& namespaces) {
    for (const std::string& ns : namespaces) {
      if (options_.namespaces.empty() || std::ranges::count(options_.namespaces, ns) > 0) namespaces_.add(ns);
    }
    work.done({.requeue_after = 2s});
  };
  engine_.journal.read<Names>(
      [cluster = engine_.cluster](Journal& journal) { return journal.queued_namespaces(cluster); },
      or_fail<Names>(manager_, work, wake_them));
}

void Controller::reconcile(const Work& work) {
  const std::string& ns = work.key;
  Ledger& ledger = ledger_of(ns);
  const Waiters& waiters = waiters_[ns];
  const bool is_settled = ledger.is_settled();
  if (!is_settled) ledger.open_all();
  Question question{engine_.cluster,         ns, engine_.clock.now().on_server(),
                    ledger.has_seen_up_to(), {}, ledger.reserving(ns)};
  for (const auto& [row, waiter] : waiters) {
    if (engine_.active.contains(row)) question.asking.push_back(row);
  }
  const auto on_reading = [this, work, &ledger, is_settled](Reading reading) {
    for (const Submission& row : reading.overdue) {
      if (options_.is_daemon && is_left_to_daemon(row)) run(row.row, {});
    }
    if (!is_settled) return work.done({.requeue_after = between_journal_reads});
    Room room = ledger.room_in(work.key, reading.admitted, reading.executors_started);
    judge({work, std::move(reading), std::move(room)});
  };
  engine_.journal.read<Reading>([question](Journal& journal) { return read_queue(journal, question); },
                                or_fail<Reading>(manager_, work, on_reading));
}

// Watches are enough to keep a row waiting. To admit one or to fail it, the quotas are read: their watch may lag behind
// that of the pods, and so lack a pod that is no longer among what is promised.
void Controller::judge(Pass pass) {
  const std::string ns = pass.work.key;
  const std::optional<Submission>& first = pass.reading.first;
  Ledger& ledger = ledger_of(ns);
  if (first && may_admit(*first)) {
    ledger.open_all();
    const Waiter& waiter = waiters_[ns][first->row];
    const auto shortage = pass.room.shortage_for(whole_demands(*first));
    pass.is_due = (!shortage || shortage->is_for_ever) && !waiter.turn.is_called() &&
                  waiter.retry_at <= engine_.clock.now().steady;
  }
  const auto is_new_and_hopeless = [&](const Placed& one) {
    return waiters_[ns][one.row.row].turn.kind == Kind::undecided && is_hopeless(pass.room, one.row);
  };
  if (!pass.is_due && std::ranges::none_of(pass.reading.behind, is_new_and_hopeless)) return conclude(pass);

  pass.work.release_slot();
  engine_.client.get(core_collection(ns, "resourcequotas"), [this, pass = std::move(pass)](const Reply& reply) mutable {
    if (reply.ok()) {
      const Json& items = field(reply.body, {"items"});
      pass.room.quotas.assign(items.begin(), items.end());
      for (Json& quota : pass.room.quotas) quota["metadata"]["namespace"] = pass.work.key;
      pass.is_fresh = true;
    } else if (!is_refusal(reply) && std::exchange(pass.is_due, false)) {
      on_refused(*pass.reading.first, {describe_failure("read the quotas", reply), Cause::Code::quota});
    }
    conclude(pass);
  });
}

void Controller::conclude(const Pass& pass) {
  const auto& [first, behind, overdue, admitted, executors_started] = pass.reading;
  const std::string& ns = pass.work.key;
  if (manager_.is_stopped()) return pass.work.done({});
  const Turn of_first = first ? turn_of_first(pass) : Turn();
  if (first && may_admit(*first)) tell(*first, of_first);
  for (const auto& [row, position] : behind) {
    const auto shortage = pass.room.shortage_for(whole_demands(row));
    if (has_landed(row)) {
      tell(row, {Kind::go});
    } else if (shortage && shortage->is_for_ever && pass.is_fresh) {
      tell(row, {Kind::never, shortage->cause});
    } else if (of_first.kind == Kind::wait) {
      tell(row, {Kind::wait, of_first.why.after(behind_opening), std::max(position, 2)});
    } else if (Turn& turn = waiters_[ns][row.row].turn; turn.is_called()) {
      turn = {};  // an older row has come back
    }
  }
  const std::int64_t first_row = first ? first->row : 0;
  std::erase_if(waiters_[ns],
                [&](const auto& one) { return one.first != first_row && !engine_.active.contains(one.first); });
  // A row that is still in hand may come back, but then its machine will ask.
  const bool is_needed_again = !behind.empty() || (first && (options_.is_daemon || may_admit(*first)));
  if (waiters_[ns].empty() && !is_needed_again) waiters_.erase(ns);
  pass.work.done({.requeue_after = is_needed_again ? std::optional(between_journal_reads) : std::nullopt});
}

Turn Controller::turn_of_first(const Pass& pass) {
  const Submission& first = *pass.reading.first;
  const auto shortage = pass.room.shortage_for(whole_demands(first));
  if (!may_admit(first) && !shortage && is_of_resource(first) && !pass.room.quotas.empty())
    return {Kind::wait, {"there is room, and a daemon with --applications has yet to take it", Cause::Code::quota}, 1};
  if (!may_admit(first)) {  // its own process may know of a refusal
    const Cause& why = shortage ? shortage->cause : first.cause;
    return why.code == Cause::Code::other || why.message.starts_with(behind_opening) ? Turn()
                                                                                     : Turn{Kind::wait, why, 1};
  }
  if (has_landed(first)) return {Kind::go};
  if (shortage && shortage->is_for_ever && pass.is_fresh) return {Kind::never, shortage->cause};
  if (shortage && pass.is_due) on_refused(first, shortage->cause);
  if (shortage) return {Kind::wait, shortage->cause, 1};
  if (pass.is_due) return {pass.is_fresh && pass.room.quotas.empty() ? Kind::go : Kind::ask_server};
  const Waiter& waiter = waiters_[first.ns][first.row];
  return waiter.turn.is_called() || !waiter.refusal ? waiter.turn : Turn{Kind::wait, *waiter.refusal, 1};
}

// An earlier create of its pod has been applied late. That takes room, for which those ahead of it may be waiting.
bool Controller::has_landed(const Submission& row) {
  return may_admit(row) && ledger_of(row.ns).has_driver(row.ns, row.app_id);
}

bool Controller::may_admit(const Submission& row) const {
  if (is_of_resource(row)) return static_cast<bool>(engine_.quota_queue.on_resources_turn);
  return is_left_to_daemon(row) ? options_.is_daemon : row.owner == engine_.self.owner;
}

void Controller::tell(const Submission& row, const Turn& turn) {
  constexpr Millis between_figures = 5s;  // each is a line of history, and executors may come and go by the hundred
  const Millis now = engine_.clock.now().steady;
  Waiter& waiter = waiters_[row.ns][row.row];
  const bool is_only_a_figure = waiter.turn.kind == turn.kind && waiter.turn.position == turn.position;
  const bool is_on_record = waiter.turn == turn && (turn.position > 1 || row.cause == turn.why);
  if (turn.kind == Kind::undecided ||
      (turn.kind == Kind::wait && is_only_a_figure && (is_on_record || now < waiter.told_at + between_figures)))
    return;
  waiter.turn = turn;
  waiter.told_at = now;
  if (engine_.active.contains(row.row)) return engine_.active.wake(row.row);
  if (turn.position > 1 || !is_left_to_daemon(row)) return;
  is_of_resource(row) ? engine_.quota_queue.on_resources_turn(row) : run(row.row, {.queue = &engine_.quota_queue});
}

void Controller::run(std::int64_t row, Orders orders) {
  if (engine_.active.contains(row) || !running_.insert(row).second) return;
  engine_.journal.find_first({.row = row},
                             [this, row, orders = std::move(orders)](Result<std::optional<Submission>> found) {
                               if (!found || !*found || (*found)->state != State::queued)
                                 return void(running_.erase(row));
                               engine_.active.run(std::move(**found), orders, {}, [this, row](const Outcome& outcome) {
                                 running_.erase(row);
                                 if (outcome.record.state == State::queued) return;
                                 options_.on_outcome(State::queued, outcome);
                                 wake(outcome.record.ns);
                               });
                             });
}

}  // namespace relight::quota

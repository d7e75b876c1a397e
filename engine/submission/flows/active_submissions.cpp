#include "engine/submission/flows/active_submissions.hpp"

#include <utility>
#include <vector>

#include "engine/submission/protocol.hpp"

namespace relight {

void ActiveSubmissions::run(Submission record, Orders orders, Progress progress, std::function<void(Outcome)> done) {
  const RunId id = ++last_run_;
  Run& run = runs_[id];
  std::tie(run.record, run.orders, run.progress, run.done) =
      std::tuple(std::move(record), std::move(orders), std::move(progress), std::move(done));
  runtime_.journal.set_committers(runs_.size());
  if (run.record.row == 0) return begin(id);  // a dry run's, which is in no journal
  std::deque<RunId>& turns = turns_[run.record.row];
  turns.push_back(id);
  if (turns.size() == 1) return begin(id);
  if (run.progress.on_waiting) run.progress.on_waiting();
  Run& first = runs_.at(turns.front());
  const auto* cancel = std::get_if<goal::Cancel>(&run.orders.goal);
  // A cancel that has nothing to do must not take the place of a sweep.
  if (cancel && first.takes_input() && is_open_to_cancel(first.machine->record())) {
    first.machine->cancel(*cancel);
    first.runner->wake();
  }
}

void ActiveSubmissions::learn_kubernetes_user() {
  runtime_.client.send(self_review(), [this](const Reply& reply) {
    kubernetes_user_ = text_field(reply.body, {"status", "userInfo", "username"});
  });
}

void ActiveSubmissions::wake(std::int64_t row) {
  if (Run& run = runs_.at(turns_.at(row).front()); run.takes_input()) run.runner->wake();
}

void ActiveSubmissions::interrupt(const std::string& signal) {
  interruption_ = signal;
  for (auto& [id, run] : runs_) {
    if (!run.takes_input()) continue;
    run.machine->interrupt(signal);
    run.runner->wake();
  }
}

void ActiveSubmissions::begin(RunId id) {
  Run& run = runs_.at(id);
  const Now now = runtime_.clock.now();
  if (examiner_) run.orders.examiner = &*examiner_;
  run.orders.kubernetes_user = &kubernetes_user_;
  if (run.orders.wait) {
    run.orders.executors = [&run](const Submission& record) {
      return run.executors ? run.executors->executors_of(record) : std::nullopt;
    };
  }
  SubmissionMachine& machine = run.machine.emplace(run.record, run.orders, runtime_.self, now);
  const auto reviewed = routes_.find(run.record.ns);
  if (reviewed != routes_.end() && now.steady < reviewed->second.until && run.record.state <= State::accepted)
    machine.use_route(reviewed->second.route);
  if (interruption_) machine.interrupt(*interruption_);
  if (run.progress.on_record) run.progress.on_record(run.record);
  const auto listener = [this, id, &run](const Decision& decision) { on_decision(id, run, decision); };
  run.runner.emplace(runtime_, machine, Runner::Options{listener, run.orders.dry_run}).wake();
  poll_journal();
}

void ActiveSubmissions::on_decision(RunId id, Run& run, const Decision& decision) {
  constexpr Millis review_lifetime = std::chrono::minutes(1);
  if (decision.warning) return run.warn(*decision.warning);
  if (decision.commit) return;  // the next step follows at once
  const Submission& record = run.machine->record();
  if (const auto route = run.machine->reviewed_route(); route && record.state == State::accepted)
    routes_[record.ns] = {*route, runtime_.clock.now().steady + review_lifetime};
  if (std::exchange(run.record.revision, record.revision) != record.revision && run.progress.on_record)
    run.progress.on_record(record);
  const std::string& waiting_for = run.machine->outcome().waiting_for;
  if (std::exchange(run.waiting_for, waiting_for) != waiting_for && run.progress.on_queued)
    run.progress.on_queued(waiting_for);
  if (decision.finished) {
    run.ending = runtime_.clock.after(Millis(0), [this, id] { end(id); });
    return;
  }
  if (decision.waits_on_others && run.progress.on_waiting) run.progress.on_waiting();
  // The watch begins before the release, so that it cannot miss the end of a short job.
  if (run.machine->waits() && !run.pod_informer && !record.pod_uid.empty()) watch_pod(run);
}

void ActiveSubmissions::end(RunId id) {
  const auto node = runs_.extract(id);
  const Run& run = node.mapped();
  runtime_.journal.set_committers(runs_.size());
  Outcome outcome = run.machine->outcome();
  if (run.orders.dry_run) {
    outcome.withheld = run.runner->withheld();
  } else if (run.runner->withheld()) {
    outcome.unsettled = runtime_.journal.failure()->message;
  }
  if (const auto turns = turns_.find(run.record.row); turns != turns_.end()) {
    turns->second.pop_front();
    if (turns->second.empty()) {
      turns_.erase(turns);
    } else {
      Submission& next = runs_.at(turns->second.front()).record;
      if (next.revision < outcome.record.revision) next = outcome.record;
      begin(turns->second.front());
    }
  }
  run.done(std::move(outcome));
}

void ActiveSubmissions::watch_pod(Run& run) {
  const Submission& record = run.machine->record();
  Informer::Options options{pod_watch_path(record.ns, record.pod_name)};
  options.on_object = [&run, uid = record.pod_uid](const Json& pod, Informer::Presence presence) {
    if (uid_of(pod) != uid || presence == Informer::Presence::missing || !run.takes_input()) return;
    if (run.progress.on_pod) run.progress.on_pod(pod);
    const Submission& row = run.machine->record();
    run.executors->on_driver(row.ns, row.app_id, view_driver(pod, row.driver_container));
    run.machine->on_pod(pod);
    if (presence == Informer::Presence::deleted) run.machine->on_pod_gone();
    run.runner->wake();
  };
  options.on_synced = [&run, uid = record.pod_uid] {
    if (run.pod_informer->contains(uid) || !run.takes_input()) return;
    run.machine->on_pod_gone();
    run.runner->wake();
  };
  options.on_trouble = [&run](const Informer::Trouble& trouble) {
    if (!run.takes_input()) return;
    run.warn(describe_failure("watch the driver's pod", trouble.reply) + "; trying again");
    if (trouble.is_hopeless) run.machine->on_watch_given_up(trouble.reply);
    run.runner->wake();
  };
  run.pod_informer.emplace(std::move(options)).watch(runtime_.api, runtime_.clock);
  watch_executors(run);
}

void ActiveSubmissions::watch_executors(Run& run) {
  const Submission& record = run.machine->record();
  const auto start = [&](Informer::Options options) -> const Informer& {
    Informer& informer = run.executor_informer.emplace(std::move(options));
    informer.watch(runtime_.api, runtime_.clock);
    return informer;
  };
  run.executors.emplace(runtime_, core_collection(record.ns, "pods"), "spark-app-selector%3D" + record.app_id, start);
}

// Other processes cancel, take over and die without telling anyone.
void ActiveSubmissions::poll_journal() {
  constexpr Millis interval{250};
  if (poll_ || runs_.empty() || runtime_.journal.failure()) return;
  poll_ = runtime_.clock.after(interval, [this] {
    std::vector<RowVersion> seen;
    for (const auto& [row, turns] : turns_) seen.push_back({row, runs_.at(turns.front()).machine->record().revision});
    const auto report = [this](const Result<std::vector<Submission>>& changed) {
      for (const Submission& stored : changed.value_or(std::vector<Submission>())) on_row_changed(stored);
      poll_.reset();
      poll_journal();
    };
    runtime_.journal.read<std::vector<Submission>>([seen](Journal& journal) { return journal.changed(seen); }, report);
  });
}

void ActiveSubmissions::on_row_changed(const Submission& stored) {
  if (!contains(stored.row)) return;
  Run& run = runs_.at(turns_.at(stored.row).front());
  if (!run.takes_input() || run.runner->is_committing()) return;
  run.machine->on_row_changed(stored, runtime_.clock.now());
  run.runner->wake();
}

void ActiveSubmissions::Run::warn(const std::string& message) {
  if (std::exchange(last_warning, message) != message && progress.on_warning) progress.on_warning(message);
}

}  // namespace relight

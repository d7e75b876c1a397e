#include "engine/submission/flows/executor_tracker.hpp"

#include <utility>
#include <vector>

#include "engine/k8s/objects.hpp"
#include "engine/submission/wanted.hpp"

namespace relight {
namespace {

constexpr int most_reported_at_once = 32;

std::string key_of(const std::string& ns, const std::string& app_id) { return ns + "/" + app_id; }

bool says_the_same(const Executors& stored, Executors fresh) {
  if (stored.ongoing && fresh.ongoing) fresh.ongoing->follower = stored.ongoing->follower;
  return stored == fresh;
}

}  // namespace

ExecutorTracker::ExecutorTracker(Runtime& runtime, const std::string& collection, const std::string& selector,
                                 const std::function<const Informer&(Informer::Options)>& start)
    : runtime_(runtime),
      queue_(runtime.clock, {most_reported_at_once, std::bind_front(&ExecutorTracker::reconcile, this)}),
      informer_(start({.collection = collection,
                       .label_selector = "spark-role%3Dexecutor" + (selector.empty() ? "" : "," + selector),
                       .wanted = &wanted::of_executor(),
                       .optional = true,
                       .on_object = std::bind_front(&ExecutorTracker::on_executor, this),
                       .on_synced = std::bind_front(&ExecutorTracker::on_synced, this)})) {}

void ExecutorTracker::on_driver(const std::string& ns, const std::string& app_id, const DriverView& driver) {
  if (driver.ending) return;
  const std::string key = key_of(ns, app_id);
  Application& application = applications_[key];
  const bool was_found_running = application.driver ? application.driver->was_found_running : driver.started;
  const Meter earlier = application.driver ? application.driver->meter : Meter();
  application.driver = {driver.meter.value_or(earlier), driver.started_at, was_found_running};
  if (driver.started || !application.waiting.empty()) report_soon(key, application);
}

void ExecutorTracker::forget_driver(const std::string& ns, const std::string& app_id) {
  applications_.erase(key_of(ns, app_id));
}

std::optional<Executors> ExecutorTracker::executors_of(const Submission& record) {
  const auto found = applications_.find(key_of(record.ns, record.app_id));
  if (found == applications_.end() || !has_list()) return std::nullopt;
  Application& application = found->second;
  if (!application.driver || (!application.tally && record.executors)) return std::nullopt;
  const Driver driver = *application.driver;
  if (!application.tally) begin_tally(application, nullptr, {});
  return snapshot(application, driver);
}

void ExecutorTracker::on_executor(const Json& pod, Informer::Presence presence) {
  if (presence == Informer::Presence::missing) return;  // it has no labels, so `on_synced` sees to it
  const Instant now = runtime_.clock.now().on_server();
  const ExecutorView executor(pod, presence == Informer::Presence::deleted, now);
  const std::string key = key_of(namespace_of(pod), label_of(pod, "spark-app-selector"));
  Application& application = applications_[key];
  if (application.tally) {
    application.tally->take(uid_of(pod), executor, now);
  } else {
    // How it ended was decided when that was first seen, and a deletion since must not pass for the reason.
    ExecutorView& kept = application.waiting.try_emplace(uid_of(pod), executor).first->second;
    if (!kept.ended_at) kept = executor;
    kept.gone = executor.gone;
  }
  if (application.driver) return report_soon(key, application);
  // Its driver is not listed yet, has ended, or runs in client mode.
  if (executor.gone) application.waiting.erase(uid_of(pod));
  if (application.waiting.empty()) applications_.erase(key);
}

void ExecutorTracker::on_synced() {
  if (!has_list()) return;
  const auto exists = [this](const std::string& uid) { return informer_.contains(uid); };
  for (auto& [key, application] : applications_) {
    std::erase_if(application.waiting, [&](const auto& one) { return !one.second.gone && !exists(one.first); });
    if (application.tally) application.tally->keep_only(exists, runtime_.clock.now().on_server());
    if (application.driver && application.driver->started_at) report_soon(key, application);
  }
  std::erase_if(applications_, [](const auto& entry) { return !entry.second.driver && entry.second.waiting.empty(); });
}

// A report has a line for each executor's pod, so the more there are, the rarer it is.
void ExecutorTracker::report_soon(const std::string& key, const Application& application) {
  constexpr Millis gathering{250};
  constexpr Millis for_each_executor{5};
  const auto& tally = application.tally;
  queue_.add(key, tally ? gathering + for_each_executor * std::ssize(tally->counted()) : Millis(0));
}

void ExecutorTracker::reconcile(const Work& work) {
  const auto found = applications_.find(work.key);
  if (found == applications_.end() || !has_list() || runtime_.journal.failure()) return work.done({});
  const std::size_t slash = work.key.find('/');
  const Query query{.cluster = runtime_.cluster,
                    .namespaces = {work.key.substr(0, slash)},
                    .app_id = work.key.substr(slash + 1),
                    .limit = 1,
                    .with_plans = false};
  const auto read = [query, resumes = !found->second.tally](Journal& journal) {
    std::vector<Submission> rows = journal.find(query);
    if (rows.empty()) return Stored();
    CountedExecutors counted = resumes ? journal.counted_executors(rows.front().row) : CountedExecutors();
    return Stored{std::move(rows.front()), std::move(counted)};
  };
  runtime_.journal.read<Stored>(read, [this, alive = std::weak_ptr(alive_), work](Result<Stored> stored) {
    if (!alive.expired()) stored ? report(work, std::move(*stored)) : work.done({.failed = true});
  });
}

void ExecutorTracker::report(const Work& work, Stored stored) {
  // Another process on this journal may follow the same driver. If its word is the last, it may die without another.
  constexpr ReconcileResult look_again{.requeue_after = std::chrono::minutes(1)};
  const auto found = applications_.find(work.key);
  if (found == applications_.end()) return work.done({});
  Application& application = found->second;
  if (!application.driver) return work.done({});
  const Driver driver = *application.driver;
  const bool is_open = stored.row && !is_final(stored.row->state);
  const Executors* reported = is_open ? stored.row->executors.get() : nullptr;
  if (!application.tally) begin_tally(application, reported, std::move(stored.counted));
  if (!is_open) return work.done({});
  Executors fresh = snapshot(application, driver);
  if (reported && reported->ongoing && says_the_same(*reported, fresh))
    return work.done(reported->ongoing->follower == runtime_.self.owner ? ReconcileResult() : look_again);
  runtime_.journal.commit(ExecutorReport{stored.row->row, std::move(fresh), application.tally->counted()},
                          [alive = std::weak_ptr(alive_), work, look_again](const Result<CommitResult>& /*result*/) {
                            if (!alive.expired()) work.done(look_again);
                          });
}

void ExecutorTracker::begin_tally(Application& application, const Executors* reported, CountedExecutors counted) {
  const Instant now = runtime_.clock.now().on_server();
  const bool was_followed = reported && reported->ongoing && reported->ongoing->is_followed;
  application.is_partial = application.driver && application.driver->was_found_running && !was_followed;
  application.tally = std::make_unique<ExecutorTally>(reported ? *reported : Executors(), std::move(counted), now);
  for (const auto& [uid, executor] : std::exchange(application.waiting, {}))
    application.tally->take(uid, executor, now);
  application.tally->keep_only([this](const std::string& uid) { return informer_.contains(uid); }, now);
}

Executors ExecutorTracker::snapshot(const Application& application, const Driver& driver) const {
  Executors executors = application.tally->executors(driver.meter, driver.started_at);
  executors.partial |= application.is_partial;
  if (executors.ongoing) {
    executors.ongoing->follower = runtime_.self.owner;
    executors.ongoing->is_followed = true;
  }
  return executors;
}

}  // namespace relight

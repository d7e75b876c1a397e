#include "engine/controllers/application/controller.hpp"

#include <fmt/format.h>

#include <utility>

#include "engine/k8s/replies.hpp"
#include "engine/submission/wanted.hpp"

namespace relight::application {
namespace {

using Presence = Informer::Presence;

void note_driver(Pods& pods, const Json& pod, const char* submission_label, bool is_deleted) {
  const auto known = pods.drivers.find(uid_of(pod));
  // The outcome was decided when it was first seen; a later deletion does not spoil it.
  if (known == pods.drivers.end() || !known->second.view.ending) {
    const bool deletion_seen = known != pods.drivers.end() && known->second.is_leaving();
    pods.drivers.insert_or_assign(uid_of(pod), DriverPod(pod, submission_label, deletion_seen));
  }
  pods.drivers.at(uid_of(pod)).is_deleted = is_deleted;
}

// True if that is news.
bool note_executor(Pods& pods, const Json& pod, bool is_deleted) {
  using enum ExecutorPod::Stage;
  ExecutorPod executor(pod);
  if (is_deleted && (executor.stage == pending || executor.stage == running)) executor.stage = vanished;
  executor.is_deleted = is_deleted;
  executor.is_ready &= !is_deleted;
  const auto [known, is_new] = pods.executors.try_emplace(uid_of(pod), executor);
  if (known->second.stage == failed) executor.stage = failed;
  return std::exchange(known->second, executor) != executor || is_new;
}

}  // namespace

Controller::Controller(Manager& manager, RecoveryContext& recovery, Options options)
    : manager_(manager),
      recovery_(recovery),
      engine_(recovery.engine),
      options_(std::move(options)),
      runs_(recovery, options_.tools),
      queue_(manager.add_queue(1, std::bind_front(&Controller::reconcile, this))),
      starts_(manager, most_reconciled_at_once, std::bind_front(&Controller::run_errand, this)),
      other_errands_(manager.add_queue(most_reconciled_at_once, std::bind_front(&Controller::run_errand, this))) {
  const std::vector<std::string>& namespaces = recovery.options.watched;
  for (const std::string& scope :
       namespaces.empty() ? std::set{std::string()} : std::set(namespaces.begin(), namespaces.end())) {
    for (const Dialect* dialect : {&kubeflow_dialect(), &apache_dialect()}) inform(*dialect, scope);
  }
  recovery.drivers.on_change([this](const CachedDriver& driver, auto& /*rows*/, const Submission* own,
                                    const Work& work) { return !own && runs_.record_driver(driver, work); });
  recovery.on_row(std::bind_front(&Controller::on_row, this));
  engine_.quota_queue.on_resources_turn = std::bind_front(&Controller::on_turn, this);
  manager.on_leadership(std::bind_front(&Controller::wake_all, this));
}

void Controller::inform(const Dialect& dialect, const std::string& scope) {
  const std::string collection =
      scope.empty() ? dialect.kind.group() + "/sparkapplications" : dialect.kind.collection(scope);
  const auto on_object = [this, &dialect, scope](const Json& resource, Presence presence) {
    inform_of_pods(dialect, scope);
    on_resource(dialect, resource, presence != Presence::present);
  };
  const auto on_trouble = [this, &dialect, collection](const Informer::Trouble& trouble) {
    if (!trouble.is_new) return;
    wake_all();
    if (!trouble.reply.is(404)) return manager_.warn(describe_failure("watch " + collection, trouble.reply));
    recovery_.options.on_finding(
        fmt::format("SparkApplications of {} will be reconciled if their CRD is installed", dialect.kind.api_version));
  };
  informers_[{&dialect, scope}].resources =
      &manager_.add_informer({.collection = collection,
                              .optional = true,
                              .on_object = on_object,
                              .on_synced = std::bind_front(&Controller::wake_all, this),
                              .on_trouble = on_trouble});
}

// Most clusters have only one dialect, so its pods are watched from its first resource on.
void Controller::inform_of_pods(const Dialect& dialect, const std::string& scope) {
  const Informer*& informer = informers_.at({&dialect, scope}).pods;
  if (informer) return;
  const auto on_synced = [this] {  // a pod that a machine has read may have come and gone unseen
    for (auto& [uid, tracked] : tracked_) tracked.machine->on_driver_changed();
    wake_all();
  };
  informer = &manager_.add_informer({.collection = scope.empty() ? "/api/v1/pods" : core_collection(scope, "pods"),
                                     .label_selector = dialect.kind.name_label,
                                     .wanted = &wanted::of_any_driver(),
                                     .on_object = std::bind_front(&Controller::on_pod, this, std::cref(dialect)),
                                     .on_synced = on_synced,
                                     .affects_readiness = false});
}

void Controller::wake_all() {
  for (const auto& [uid, tracked] : tracked_) queue_.add(uid);
}

void Controller::on_resource(const Dialect& dialect, const Json& resource, bool gone) {
  const std::string& uid = uid_of(resource);
  if (gone && !tracked_.contains(uid)) return;
  Tracked& tracked = tracked_[uid];
  if (!tracked.machine) {
    const std::string& ns = namespace_of(resource);
    tracked.name = {&dialect, ns, object_name(resource)};
    Group& group = groups_[tracked.name];
    group.uids.insert(uid);
    tracked.machine.emplace(dialect, options_.tools, group.pods, starts_, resource);
    // Until the list is whole, a pod that is missing from it may well exist. So may an older resource, but a list of
    // those that keeps failing must not stop the ones that are known.
    const auto may_step = [this, &its = informers_.at({&dialect, recovery_.options.watched.empty() ? "" : ns})] {
      return !its.resources->is_on_first_try() && its.pods->is_synced() && manager_.may_act();
    };
    tracked.runner.emplace(
        engine_, *tracked.machine,
        Runner::Options{.on_decision = std::bind_front(&Controller::on_decision, this, uid), .may_step = may_step});
  }
  gone ? tracked.machine->on_gone() : tracked.machine->on_resource(resource);
  report(tracked);
  tracked.machine->pack();
  queue_.add(uid);
}

// A pod that loses the label is reported as deleted, and one that a list lacks has no last copy. A read tells more.
void Controller::on_pod(const Dialect& dialect, const Json& pod, Presence presence) {
  constexpr Millis executors_debounce{100};
  const std::string& uid = uid_of(pod);
  const bool is_deleted = presence != Presence::present;
  const Name name = labelled_with_.try_emplace(uid, &dialect, namespace_of(pod), label_of(pod, dialect.kind.name_label))
                        .first->second;
  if (is_deleted) labelled_with_.erase(uid);
  Group& group = groups_[name];
  const bool is_driver = label_of(pod, "spark-role") == "driver" || group.pods.drivers.contains(uid);
  bool is_news = true;
  if (presence == Presence::missing ||
      (is_deleted && (group.uids.empty() || !manager_.may_act() || !is_terminating(pod)))) {
    group.pods.drivers.erase(uid);
    group.pods.executors.erase(uid);
  } else if (is_driver) {
    note_driver(group.pods, pod, dialect.submission_label, is_deleted);
  } else {
    is_news = label_of(pod, "spark-role") == "executor" && note_executor(group.pods, pod, is_deleted);
  }
  for (const std::string& resource : group.uids) {
    if (is_driver) tracked_.at(resource).machine->on_driver_changed();
    if (is_news) queue_.add(resource, is_driver ? Millis(0) : executors_debounce);
  }
  drop_if_empty(name);
}

std::vector<std::string> Controller::resources_of(const Submission& row) const {
  std::vector<std::string> uids;
  for (const Dialect* dialect : {&kubeflow_dialect(), &apache_dialect()}) {
    const auto label = row.labels.find(dialect->kind.name_label);
    const auto group = groups_.find({dialect, row.ns, label == row.labels.end() ? row.id : label->second});
    if (group != groups_.end()) uids.insert(uids.end(), group->second.uids.begin(), group->second.uids.end());
  }
  return uids;
}

void Controller::on_row(const Submission& row) {
  for (const std::string& uid : resources_of(row)) {
    tracked_.at(uid).machine->on_row_changed();
    queue_.add(uid);
  }
}

// Its resource may have changed or gone while no daemon ran. A standby's view can be older than the leader's.
void Controller::on_turn(const Submission& row) {
  for (const std::string& uid : resources_of(row)) {
    if (!tracked_.at(uid).machine->wants_run(row.app_id)) continue;
    tracked_.at(uid).machine->on_turn();
    return queue_.add(uid);
  }
  if (manager_.is_ready() && (manager_.is_leader() || row.owner == engine_.self.owner || !row.owner_alive))
    runs_.withdraw(row.row);
}

void Controller::drop_if_empty(const Name& name) {
  Group& group = groups_.at(name);
  if (!group.uids.empty()) return;
  group.pods.forget_deleted_drivers();
  group.pods.forget_deleted_executors();
  if (group.pods.drivers.empty() && group.pods.executors.empty()) groups_.erase(name);
}

void Controller::reconcile(const Work& work) {
  if (const auto found = tracked_.find(work.key); found != tracked_.end()) {
    Tracked& tracked = found->second;
    report(tracked);
    tracked.runner->wake();
    if (tracked.queued && !tracked.machine->wants_run(tracked.queued->second))
      runs_.withdraw(std::exchange(tracked.queued, std::nullopt)->first);
    tracked.machine->pack();
    if (tracked.machine->is_gone()) {
      const Name name = tracked.name;
      report(tracked);
      tracked_.erase(found);
      groups_.at(name).uids.erase(work.key);
      drop_if_empty(name);
    }
  }
  work.done({});
}

void Controller::on_decision(const std::string& uid, const Decision& decision) {
  Tracked& tracked = tracked_.at(uid);
  report(tracked);
  if (decision.warning) warn(tracked, "SparkApplicationRetrying", *decision.warning);
  if (!tracked.machine->holdup().empty()) warn(tracked, "SparkApplicationWaiting", tracked.machine->holdup());
  const Instant since = created_at(tracked.machine->resource());
  tracked.machine->pack();
  if (decision.finished) return queue_.add(uid);
  const std::optional<Errand>& errand = tracked.machine->errand();
  if (!errand || std::exchange(tracked.is_on_errand, true)) return;
  const auto* start = std::get_if<errand::Start>(&*errand);
  const bool is_new_run = start && !start->has_turn && tracked.machine->phase() == Phase::unsubmitted;
  is_new_run ? starts_.add(std::get<1>(tracked.name), uid, since) : other_errands_.add(uid);
}

void Controller::run_errand(const Work& work) {
  const auto found = tracked_.find(work.key);
  if (found == tracked_.end()) return work.done({});
  const auto with_tracked = [this, uid = work.key](const auto& use) {
    if (const auto still = tracked_.find(uid); still != tracked_.end()) use(still->second);
  };
  const auto done = [=, this](std::optional<ErrandResult> result) {
    with_tracked([&](Tracked& tracked) {
      tracked.is_on_errand = false;
      if (const Submission* row = result ? row_in(*result) : nullptr)
        tracked.queued = row->state == State::queued ? std::optional(std::pair(row->row, row->app_id)) : std::nullopt;
      result ? tracked.machine->on_errand_done(std::move(*result)) : tracked.machine->drop_errand();
      queue_.add(work.key);
    });
    work.done({});
  };
  const auto on_ignored_field = [=, this](const std::string& warning) {
    with_tracked([&](const Tracked& tracked) {
      leave_event(tracked, {"SparkApplicationFieldIgnored", warning, true});
    });
  };
  const ApplicationMachine& machine = *found->second.machine;
  const std::optional<Errand> errand = machine.errand();
  if (!errand || !manager_.may_act() || machine.is_errand_outdated()) return done(std::nullopt);
  runs_.carry_out(*errand, machine.dialect(), machine.resource(),
                  {[done](ErrandResult result) { done(std::move(result)); }, on_ignored_field, work.release_slot});
}

// Events follow the statuses that are seen, since two machines write them and a reply may be lost.
void Controller::report(Tracked& tracked) {
  const bool is_counted = manager_.is_leader() && !tracked.machine->is_gone();
  const std::string version = is_counted ? tracked.machine->version() : "";
  if (std::exchange(tracked.reported_version, version) == version) return;
  const Json& resource = tracked.machine->resource();
  const Json& status = field(resource, {"status"});
  const Options::Status after = is_counted ? Options::Status(std::in_place, status) : std::nullopt;
  const Options::Status before =
      tracked.reported ? Options::Status(std::in_place, tracked.reported->get()) : std::nullopt;
  is_counted ? tracked.reported.emplace(status).pack() : tracked.reported.reset();
  if (before == after) return;
  options_.on_status(resource, before, after);
  if (!before || !after) return;
  tracked.last_warning.clear();
  for (const Event& event : tracked.machine->dialect().events(*before, status)) leave_event(tracked, event);
}

void Controller::warn(Tracked& tracked, const char* reason, const std::string& message) {
  if (std::exchange(tracked.last_warning, message) == message) return;
  manager_.warn(fmt::format("{}: {}", title_of("SparkApplication", tracked.machine->resource()), message));
  leave_event(tracked, {reason, message, true});
}

// An Event is not worth waiting or failing for. Its name keeps two daemons from leaving it twice.
void Controller::leave_event(const Tracked& tracked, const Event& event) {
  constexpr int most_in_flight = 256;
  if (events_in_flight_ >= most_in_flight || !manager_.may_act()) return;
  const Json& resource = tracked.machine->resource();
  const std::string token =
      options_.tools.digest(uid_of(resource) + version_of(resource) + event.reason + event.message);
  const Json about{{"apiVersion", tracked.machine->dialect().kind.api_version},
                   {"kind", "SparkApplication"},
                   {"namespace", namespace_of(resource)},
                   {"name", object_name(resource)},
                   {"uid", uid_of(resource)}};
  const Json body = event_about(about, "relight-" + token.substr(0, 32), event.is_warning ? "Warning" : "Normal",
                                event.reason, event.message, engine_.clock.now().on_server());
  ++events_in_flight_;
  engine_.api.send({"POST", core_collection(namespace_of(resource), "events"), to_text(body)},
                   [this](const Reply& /*reply*/) { --events_in_flight_; });
}

}  // namespace relight::application

#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>

#include "engine/controllers/application/runs.hpp"
#include "engine/runtime/fair_queue.hpp"
#include "engine/runtime/runner.hpp"

namespace relight::application {

// Wakes each SparkApplication's machine when the resource changes, or a pod that has its name label, or a driver's row.
class Controller {
 public:
  struct Options {
    Tools tools;
    // While this daemon acts. `before` is nothing for a resource that is new to it, and `after` for one that it leaves.
    using Status = std::optional<Json>;
    std::function<void(const Json& resource, const Status& before, const Status& after)> on_status =
        [](const Json&, const Status&, const Status&) {};
  };

  // Add it before the controller of foreign drivers, so that it is offered a resource's drivers first.
  Controller(Manager& manager, RecoveryContext& recovery, Options options);

 private:
  using Name = std::tuple<const Dialect*, std::string, std::string>;  // and a namespace, and a resource's name

  struct Informers {
    const Informer* resources = nullptr;
    const Informer* pods = nullptr;  // from its first resource on
  };

  struct Group {
    Pods pods;
    std::set<std::string> uids;  // more than one only for a moment, when a namesake follows
  };

  struct Tracked {
    Name name;
    std::optional<ApplicationMachine> machine;
    std::optional<Runner> runner;
    bool is_on_errand = false;
    std::optional<std::pair<std::int64_t, std::string>> queued;  // its run's row and application id
    std::optional<PackedJson> reported;                          // its status, as of the version below
    std::string reported_version;
    std::string last_warning;
  };

  void inform(const Dialect& dialect, const std::string& scope);
  void inform_of_pods(const Dialect& dialect, const std::string& scope);
  void wake_all();
  void on_resource(const Dialect& dialect, const Json& resource, bool gone);
  void on_pod(const Dialect& dialect, const Json& pod, Informer::Presence presence);
  std::vector<std::string> resources_of(const Submission& row) const;
  void on_row(const Submission& row);
  void on_turn(const Submission& row);
  void drop_if_empty(const Name& name);

  void reconcile(const Work& work);
  void on_decision(const std::string& uid, const Decision& decision);
  void run_errand(const Work& work);
  void report(Tracked& tracked);
  void warn(Tracked& tracked, const char* reason, const std::string& message);
  void leave_event(const Tracked& tracked, const Event& event);

  Manager& manager_;
  RecoveryContext& recovery_;
  Engine& engine_;
  const Options options_;
  Runs runs_;
  // All are of UIDs. A backlog of starts holds up no other errand.
  WorkQueue& queue_;
  FairQueue starts_;
  WorkQueue& other_errands_;
  std::map<std::pair<const Dialect*, std::string>, Informers> informers_;  // by namespace; "" for all
  std::map<Name, Group> groups_;
  std::unordered_map<std::string, Name> labelled_with_;  // by a pod's UID
  std::map<std::string, Tracked> tracked_;               // by a resource's UID
  int events_in_flight_ = 0;
};

}  // namespace relight::application

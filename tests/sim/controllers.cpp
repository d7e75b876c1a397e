#include "tests/sim/controllers.hpp"

#include <algorithm>

#include "tests/sim/application_workload.hpp"

namespace relight::sim {
namespace {

using namespace std::chrono_literals;

Json status_of(const char* phase, Json state) {
  return {{"phase", phase}, {"containerStatuses", Json::array({{{"name", "driver"}, {"state", std::move(state)}}})}};
}

// What a kubelet says of a container that it does not find. tests/fixtures/kubelet has a real one's words.
Json made_up_exit() { return {{"terminated", {{"exitCode", 137}, {"reason", "ContainerStatusUnknown"}}}}; }

// An eviction removes the container, often before its exit is read.
Json status_without_container() {
  Json status = status_of("Failed", {{"waiting", {{"reason", "ContainerCreating"}}}});
  status["containerStatuses"][0]["lastState"] = made_up_exit();
  return status;
}

Json executor_of(const Json& driver, bool has_second_owner) {
  Json owners = owned_by(driver);
  if (has_second_owner) owners.push_back({{"kind", "Workload"}, {"uid", "workload"}});
  return {{"kind", "Pod"},
          {"spec", Json::object()},
          {"metadata",
           {{"name", "exec-of-" + meta(driver, "uid")},
            {"namespace", meta(driver, "namespace")},
            {"labels", {{"spark-role", "executor"}, {"spark-app-selector", spark_app_of(driver)}}},
            {"ownerReferences", std::move(owners)}}}};
}

// Empty for a kind that the model has no objects of. Such an owner lasts.
std::string collection_of_owner(const std::string& ns, const Json& owner) {
  const std::string& name = text_field(owner, {"kind"});
  if (name.ends_with("SparkApplication")) return resources_in(ns, text_field(owner, {"apiVersion"}), name);
  for (const auto* kind :
       {&spark_cluster::kinds::pod, &spark_cluster::kinds::cluster, &spark_cluster::kinds::stateful_set}) {
    if (name == kind->name) return kind->collection(ns);
  }
  return "";
}

}  // namespace

Controllers::Controllers(World& world, Witness& witness) : world_(world), witness_(witness) {
  world.api.observers.emplace_back([this](const ObjectChange& change) { on_change(change); });
}

void Controllers::on_change(const ObjectChange& change) {
  if (!change.deleted) collect_soon(change.path, *change.after);
  if (change.deleted && !collection_of_owner("", *change.after).empty()) {
    for (const auto& [path, object] : world_.api.objects()) collect_soon(path, *object);
  } else if (change.is_of("pods") && !change.deleted) {
    tend_soon(*change.after);
  } else if (change.is_of("configmaps")) {
    tend_all_soon(pods_in(meta(*change.after, "namespace")));
  }
}

void Controllers::open_queue() {
  world_.say("queue", "opens");
  world_.queue_is_closed = false;
  tend_all_soon(all_pods);
}

bool Controllers::has_lost_its_owners(const Json& object) const {
  const Json& owners = owners_of(object);
  return !owners.empty() && std::all_of(owners.begin(), owners.end(), [&](const Json& owner) {
    const std::string collection = collection_of_owner(meta(object, "namespace"), owner);
    if (collection.empty()) return false;
    const Object found = world_.api.find(collection + "/" + text_field(owner, {"name"}));
    return !found || meta(*found, "uid") != text_field(owner, {"uid"});
  });
}

void Controllers::collect_soon(const std::string& path, const Json& object) {
  if (!has_lost_its_owners(object)) return;
  world_.agenda.after(world_.lag(world_.faults.controller_lag), [this, path] {
    if (const Object now = world_.api.find(path); now && has_lost_its_owners(*now)) world_.api.remove(path);
  });
}

void Controllers::with_pod_after(Millis delay, const Json& pod,
                                 std::function<void(const std::string& path, const Json&)> act) {
  world_.agenda.after(delay, [this, path = pod_path_of(pod), uid = meta(pod, "uid"), act = std::move(act)] {
    if (const Object now = world_.api.find(path); now && meta(*now, "uid") == uid) act(path, *now);
  });
}

void Controllers::tend_all_soon(const std::string& collection) {
  for (const Object& pod : world_.api.list(Selector(collection))) tend_soon(*pod);
}

void Controllers::tend_soon(const Json& pod) {
  if (!is_driver(pod) || !awaiting_.insert(meta(pod, "uid")).second) return;
  const Millis delay = world_.faults.node_is_dead ? 5s : world_.lag(world_.faults.controller_lag);
  with_pod_after(delay, pod, [this](const std::string& path, const Json& now) {
    awaiting_.erase(meta(now, "uid"));
    world_.faults.node_is_dead ? tend_soon(now) : tend(path, now);
  });
}

void Controllers::tend(const std::string& path, const Json& pod) {
  const Object conf = world_.api.find(conf_path_of(pod));
  if (is_leaving(pod)) {
    shut_down(path, pod);
  } else if (gates_of(pod).size() > (has_relights_gate(pod) ? 1 : 0)) {
    if (world_.queue_is_closed) return;
    world_.api.edit(path, [](Json& admitted) {
      Json& gates = admitted["spec"]["schedulingGates"];
      gates.erase(0);
      if (gates.empty()) admitted["spec"].erase("schedulingGates");
    });
  } else if (gates_of(pod).empty() && !pod["spec"].contains("nodeName")) {
    world_.api.edit(path, [](Json& bound) { bound["spec"]["nodeName"] = "node"; });
  } else if (gates_of(pod).empty() && conf && conf->contains("data") &&
             !witness_.facts.pods.at(meta(pod, "uid")).started) {
    start(pod);
  }
}

// A driver often exits with 0 on SIGTERM.
void Controllers::shut_down(const std::string& path, const Json& pod) {
  const PodFacts& facts = witness_.facts.pods.at(meta(pod, "uid"));
  if (facts.started && !facts.exit_code) {
    const int exit_code = world_.dice.percent(70) ? 0 : 143;
    with_pod_after(world_.dice.up_to(4s), pod,
                   [=, this](const std::string& at, const Json& now) { end(at, now, exit_code, false); });
  } else if (!facts.started && pod["spec"].contains("nodeName") && field(pod, {"status", "phase"}) != "Failed") {
    world_.api.edit(path, [](Json& failed) { failed["status"] = status_of("Failed", made_up_exit()); });
  } else if (pod["metadata"]["deletionGracePeriodSeconds"] != 0) {
    world_.api.remove(path, {{"gracePeriodSeconds", 0}});
  } else {
    with_pod_after(world_.lag(world_.faults.controller_lag * 10), pod, [this](const std::string& at, const Json&) {
      world_.api.edit(at, [](Json& held) { held["metadata"].erase("finalizers"); });
    });
  }
}

// The pod's status tells of it only later.
void Controllers::start(const Json& pod) {
  witness_.starts(pod);
  with_pod_after(world_.lag(world_.faults.controller_lag), pod, [this](const std::string& path, const Json& now) {
    if (witness_.facts.pods.at(meta(now, "uid")).exit_code) return;
    const Json state{{"running", {{"startedAt", format_timestamp(world_.agenda.wall())}}}};
    world_.api.edit(path, [&](Json& running) { running["status"] = status_of("Running", state); });
    if (!is_leaving(now)) world_.api.create(pods_in(meta(now, "namespace")), executor_of(now, world_.dice.percent(50)));
  });
  const int exit_code = world_.dice.percent(70) ? 0 : 1;
  const bool evicted = world_.dice.percent(5);
  with_pod_after(world_.dice.up_to(8s), pod, [=, this](const std::string& path, const Json& now) {
    end(path, now, exit_code, evicted);
    if (world_.dice.percent(20)) world_.api.remove(path);  // as a cleaner of ended pods would
  });
}

void Controllers::end(const std::string& path, const Json& pod, int exit_code, bool evicted) {
  if (witness_.facts.pods.at(meta(pod, "uid")).exit_code) return;
  witness_.exits(pod, exit_code, evicted);
  const std::string now = format_timestamp(world_.agenda.wall());
  Json status = status_of(exit_code == 0 && !evicted ? "Succeeded" : "Failed",
                          {{"terminated", {{"exitCode", exit_code}, {"startedAt", now}, {"finishedAt", now}}}});
  if (evicted && world_.dice.percent(50)) status = status_without_container();
  if (evicted) status["reason"] = "Evicted";
  if (!is_leaving(pod)) world_.api.remove(executor_path_of(meta(pod, "namespace"), meta(pod, "uid")));
  world_.api.edit(path, [&](Json& ended) { ended["status"] = std::move(status); });
}

}  // namespace relight::sim

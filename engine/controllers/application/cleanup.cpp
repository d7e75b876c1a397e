#include <fmt/format.h>

#include <algorithm>

#include "engine/controllers/application/machine.hpp"
#include "engine/k8s/objects.hpp"
#include "engine/k8s/requests.hpp"

// Taking a run's objects away. Each action is true only once a read shows that they are gone or going.
namespace relight::application {
namespace {

constexpr Millis ordinary_deletion = std::chrono::seconds(45);  // a pod's default grace, and some more

bool holds_room(const Resource& object) {
  return object.kind() == "PodGroup" || object.kind() == "PodDisruptionBudget";
}

}  // namespace

// The pods are read first and the resource after them. If that is unchanged, no newer status can name any of them.
bool ApplicationMachine::remove_drivers(Spare spare, const Cause& why) {
  const auto drivers = list_drivers();
  if (!drivers) return false;
  for (const DriverPod& pod : *drivers) {
    const bool is_spared = (spare == Spare::ended_drivers && (pod.view.ending || pod.is_leaving())) ||
                           (spare == Spare::the_next_run && (pod.app_id == next_run().app_id || is_unnamed_run(pod)));
    // That of a deleted namesake is the garbage collector's, but may have the name that the next run needs.
    const bool is_waited_for =
        spare == Spare::the_next_run && !pod.owner_uid.empty() && pod.name == next_run().pod_name;
    if (is_spared || (!is_its_own(pod) && !is_waited_for)) continue;
    if (is_its_own(pod) && !pod.is_leaving() && is_fresh()) remove_driver(pod, why);
    if (wait_for(pod.uid, ordinary_deletion))
      holdup_ = fmt::format("waiting for the Pod {} of an earlier run to go", pod.name);
    return false;
  }
  return spare == Spare::ended_drivers || remove_executors();
}

void ApplicationMachine::remove_driver(const DriverPod& pod, const Cause& why) {
  if (close_row(pod, why)) delete_object(core_collection(namespace_of(resource()), "pods") + "/" + pod.name, pod.uid);
}

// Before a pod goes, so that history has the reason and the log's tail. A failure's is there already.
bool ApplicationMachine::close_row(const DriverPod& pod, const Cause& why) {
  const auto* row = find_row({pod.name, pod.uid});
  if (!row) return false;
  if (!*row || (*row)->state == State::failed || stopped_uid_ == pod.uid) return true;
  ask_for(errand::Stop{std::make_shared<Submission>(**row), why});
  return false;
}

// The garbage collector leaves those that the resource owns too.
bool ApplicationMachine::remove_executors() {
  constexpr int most_at_once = 32;
  int waiting = 0;
  for (const auto& [uid, executor] : pods_.executors) {
    if (executor.owner_uid != uid_of(resource()) || executor.is_deleted) continue;
    if (!is_fresh()) return false;
    if (!delete_object(core_collection(namespace_of(resource()), "pods") + "/" + executor.name, uid) &&
        ++waiting == most_at_once)
      break;
  }
  return waiting == 0;
}

// The next run needs the names of the last one's. An operator's belong to the resource, and for Relight's own the
// garbage collector may be slow. A group or a budget goes at the end, whoever made it.
bool ApplicationMachine::remove_companions(Companions which) {
  if (!companions_) {
    std::vector<Resource>& objects = companions_.emplace();
    try {
      const Plan plan = tools_.render(resource(), next_run(), now_.wall).plan;
      for (const Resource* object : plan.in_order()) {
        if (object == &plan.pod || object == &plan.latch || object->kind() == "PersistentVolumeClaim") continue;
        objects.push_back({object->collection, {{"kind", object->kind()}, {"metadata", {{"name", object->name()}}}}});
      }
    } catch (const BadInput&) {  // it has none then, and its start says what is wrong
      objects.clear();
    }
  }
  bool are_gone = true;
  for (const Resource& object : *companions_) {
    if (which == Companions::that_hold_room && !holds_room(object)) continue;
    const Reply* found = calls_.get(object.path());
    are_gone &= found != nullptr;
    if (!found || !found->ok()) continue;  // a start that meets it says so
    const bool is_of_an_earlier_run =
        label_of(found->body, label::id) == tools_.id_label(namespace_of(resource()), object_name(resource())) &&
        label_of(found->body, label::app) != next_run().app_id;
    if (is_owned_by(found->body, uid_of(resource())) || is_of_an_earlier_run)
      are_gone &= is_fresh() && delete_object(object.path(), uid_of(found->body));
  }
  return are_gone;
}

}  // namespace relight::application

#include "engine/submission/eviction_event.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/k8s/pod_status.hpp"
#include "relight/plan.hpp"

namespace relight {
namespace {

bool has_storage_limit(const Json& pod) {
  const auto any_has = [&](const char* list, std::initializer_list<std::string_view> limit) {
    return std::ranges::any_of(field(pod, {"spec", list}),
                               [&](const Json& one) { return !field(one, limit).is_null(); });
  };
  return any_has("volumes", {"emptyDir", "sizeLimit"}) ||
         any_has("containers", {"resources", "limits", "ephemeral-storage"}) ||
         any_has("initContainers", {"resources", "limits", "ephemeral-storage"});
}

}  // namespace

bool may_have_been_evicted(const Json& pod, std::optional<Instant> exit) {
  const Json& ready = condition_of(pod, "Ready");
  const auto since = time_in(ready, "lastTransitionTime");
  const bool was_unready_first = text_field(ready, {"status"}) == "False" && since && since < exit;
  return was_unready_first || has_storage_limit(pod);
}

std::string eviction_events_path(const std::string& ns, const std::string& pod_uid) {
  return fmt::format("{}?fieldSelector=involvedObject.uid%3D{},type%3DWarning", core_collection(ns, "events"), pod_uid);
}

// Both times are by the node's clock. The Event comes before the signal, so within one second it is taken to be first.
Ending after_eviction_events(Ending ending, const Json& list) {
  bool came_later = false;
  for (const Json& event : field(list, {"items"})) {
    const auto code = code_of_disruption({{"status", event}});  // it has the reason that the pod should have had
    if (!code) continue;
    came_later = ending.at && ending.at < time_in(event, "firstTimestamp");
    if (came_later) continue;
    const std::string message = fmt::format("the driver was stopped, and exited with 0: {} (on node {})",
                                            reason_and_message(event), text_field(event, {"source", "host"}));
    return {State::failed, 0, {message, *code}, ending.at};
  }
  if (!came_later || ending.state == State::succeeded) return ending;
  return {State::succeeded, 0, "the driver exited with 0", ending.at};
}

}  // namespace relight

#pragma once

#include <optional>
#include <string>

#include "engine/submission/ending.hpp"

// Only an Event says when a kubelet began to evict a pod. If the pod has exceeded its own limit of local storage, or is
// no longer admitted after the kubelet's restart, and its containers answer with 0, it may even end as Succeeded with
// no other trace.
namespace relight {

// The API server finds a pod's Events by reading the whole namespace's, so they are asked for only on this suspicion.
bool may_have_been_evicted(const Json& pod, std::optional<Instant> exit);
std::string eviction_events_path(const std::string& ns, const std::string& pod_uid);
// An exit with 0, in the light of the list at that path. A refusal lists nothing, and so changes nothing.
Ending after_eviction_events(Ending ending, const Json& list);

}  // namespace relight

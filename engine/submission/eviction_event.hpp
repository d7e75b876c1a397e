#pragma once

#include <optional>
#include <string>

#include "engine/submission/ending.hpp"

// A kubelet stops a pod that exceeds its own limit of local storage, or that it no longer admits after a restart. Only
// an Event says when. If the containers answer with 0, the pod may even end as Succeeded, with no reason.
namespace relight {

// The API server finds a pod's Events by reading the whole namespace's, so they are asked for only on this suspicion.
bool may_have_been_evicted(const Json& pod, std::optional<Instant> exit);
std::string eviction_events_path(const std::string& ns, const std::string& pod_uid);
// An exit with 0, in the light of the list at that path. A refusal lists nothing, and so changes nothing.
Ending after_eviction_events(Ending ending, const Json& list);

}  // namespace relight

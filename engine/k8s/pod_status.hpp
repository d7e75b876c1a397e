#pragma once

#include <optional>
#include <string>

#include "relight/cause.hpp"
#include "relight/json.hpp"
#include "relight/time.hpp"

// The parts of a pod's status. Each is null or empty where the pod has none.
namespace relight {

const Json& entry_named(const Json& list, const std::string& name);
const Json& condition_of(const Json& pod, const char* type);
// The condition with which Kubernetes announces an eviction, a preemption or the loss of a node.
const Json& disruption_of(const Json& pod);
// Who stops the pod, if Kubernetes says that it is anyone but a user who deletes it.
std::optional<Cause::Code> code_of_disruption(const Json& pod);
// Of a container's status. A kubelet that does not find the container, because it never began or has been removed,
// makes up an exit with 137. For one that ran it may put that in `lastState`, and say that it is being created.
bool is_missing_from_node(const Json& container);
std::optional<Instant> time_in(const Json& status, const char* key);
std::optional<Instant> deletion_deadline_of(const Json& pod);
bool has_default_scheduler(const Json& pod);
// "Evicted: The node was low on memory", from any status that has a reason and a message. It is one line, of bounded
// length and without credentials.
std::string reason_and_message(const Json& status);

}  // namespace relight

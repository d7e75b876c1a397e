#pragma once

#include "relight/job.hpp"
#include "tests/sim/truth.hpp"

// A ResourceQuota on the number of pods in the_namespace, and the promises of the queue for it.
namespace relight::sim {

inline const std::string quota_path = core_collection(the_namespace, "resourcequotas") + "/team";

// As with the real ones, a create is counted as it is admitted, and an end only when a controller gets to it.
// `on_refusal` is told of each pod that a real create asks for in vain.
void install_quota(World& world, int pods, const std::function<void(const Json& pod)>& on_refusal = {});
void resize_quota(World& world, int pods);

// With one executor, as the model's drivers have.
void let_wait_for_quota(Job& job, Millis wait);

// For a row that has just left the queue for `accepted`.
Breach check_admission(const Truth& truth, const Party& author, const RowFacts& row);
// For one that has just begun to roll back: whether its wait for quota explains that.
bool may_leave_queue(const Truth& truth, const RowFacts& row);
// For an executor that was refused, in a schedule in which one journal alone fills the quota.
Breach check_starvation(const Truth& truth);

}  // namespace relight::sim

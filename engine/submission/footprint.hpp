#pragma once

#include <string>

#include "engine/k8s/quota.hpp"
#include "relight/job.hpp"
#include "relight/submission.hpp"

// A submission's footprint is all that a quota will charge it for, as outlines:
//
//   {"own": {PATH: [...]}, "reservation": {"executors": 2, "each": [...], "once": [...]}}
//
// The reservation is what its driver will create, and is also an annotation of the driver's pod.
namespace relight {

// Such a scheduler has its own queue, which a second one would only hide work from.
bool has_batch_scheduler(const Json& pod);

Json footprint_of(const Job& job, const Plan& plan);

// The objects that a row is not yet known to have created.
Demands own_demands(const Submission& record, bool has_pod);
// What is left of a reservation, which anyone may have written.
Demands reserved_demands(const Json& reservation, int executors_started);
// Both, for a row that has no pod.
Demands whole_demands(const Submission& record);

}  // namespace relight

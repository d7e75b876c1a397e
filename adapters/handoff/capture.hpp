#pragma once

#include <string>
#include <vector>

#include "adapters/spark/application.hpp"
#include "relight/plan.hpp"

namespace relight::handoff {

// Turns what Spark wrote to the recorder into the plan for this start: our names in place of its random ones, and
// no trace of the recorder. Throws BadInput if the writes are no submission.
Plan plan_from_writes(std::vector<Resource> writes, const spark::Application& application, const StartNames& names);

// Where Spark put the files that it uploaded for a plan.
std::vector<std::string> uploads(const Plan& plan);

}  // namespace relight::handoff

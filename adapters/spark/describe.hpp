#pragma once

#include "adapters/spark/inputs.hpp"
#include "relight/job.hpp"

namespace relight::spark {

// What the engine needs to know of a submission. Throws BadInput for a bad spark.relight.* setting.
Job describe_job(const Inputs& inputs);

}  // namespace relight::spark

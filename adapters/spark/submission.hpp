#pragma once

#include <string>
#include <vector>

#include "adapters/spark/arguments.hpp"
#include "adapters/spark/host.hpp"
#include "adapters/spark/inputs.hpp"

namespace relight::spark {

// What spark-submit does before it builds a pod: refuses what cannot run, then settles the main resource, the name,
// the user and the lists of dependencies. Expects `inputs` to have its version and settings.
void prepare_submission(Inputs& inputs, const Arguments& arguments, const Host& host,
                        std::vector<std::string>& warnings);

}  // namespace relight::spark

#pragma once

#include <string>
#include <vector>

#include "relight/plan.hpp"

namespace relight::manifest {

// Checks a ConfigMap or a Secret. Throws BadInput, which never quotes its data.
Resource read_data_object(Json body, const std::string& ns, std::vector<std::string>& warnings);

}  // namespace relight::manifest

#pragma once

#include <string>
#include <vector>

#include "relight/plan.hpp"

namespace relight::manifest {

// Checks a ConfigMap or a Secret. Throws BadInput, which never quotes its data.
Resource read_data_object(Json body, const std::string& ns, std::vector<std::string>& warnings);

// Another's message about the object, with a Secret's values taken out.
std::string without_secret_values(std::string message, const Resource& object);

}  // namespace relight::manifest

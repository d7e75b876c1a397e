#pragma once

#include <optional>
#include <string>

#include "adapters/spark/host.hpp"
#include "adapters/spark/inputs.hpp"

namespace relight::spark {

// The first thing in a submission that takes a JVM or a shell, as a clause that names its setting.
// Throws BadInput for what real Spark could not do either.
std::optional<std::string> why_spark_is_needed(const Inputs& inputs, const Host& host);

}  // namespace relight::spark

#pragma once

#include <optional>

#include "relight/cost.hpp"
#include "relight/json.hpp"

namespace relight {

// Each container's requests times its own running time, init containers and sidecars included.
// Nothing if the pod no longer has the times of all, as after an eviction.
std::optional<Meter> meter_of(const Json& pod);

}  // namespace relight

#pragma once

#include <cstdint>
#include <vector>

#include "engine/run/reconciler.hpp"

namespace relight {

struct Sweepable {
  std::vector<std::int64_t> rows;
  bool complete = true;  // every list that matters could be read
};

// The ended starts whose application id is on a pod that is not theirs, or on an object with no owner and no pod.
void find_sweepable(Engine& engine, const RecoveryOptions& options, Callback<Sweepable> done);

}  // namespace relight

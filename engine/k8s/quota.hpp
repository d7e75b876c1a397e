#pragma once

#include <optional>
#include <string>
#include <vector>

#include "relight/cause.hpp"
#include "relight/plan.hpp"

// What a ResourceQuota charges for objects that have yet to be created.
namespace relight {

// An object's outline is what of it a quota reads: {"resource": "pods", "spec": {...}}. It holds no secret. A pod's
// ephemeral volumes have outlines of their own, since each becomes a claim.
Json outlines_of(const Resource& resource);

struct Demand {
  Json outline;
  double count = 1;
};
using Demands = std::vector<Demand>;

struct Shortage {
  Cause cause;
  bool is_for_ever = false;  // it would not fit if the namespace were empty
};

// A namespace's quotas, and what has been promised out of them but does not show in their statuses yet.
struct Room {
  std::vector<Json> quotas;
  std::vector<Json> limit_ranges;
  bool may_miss_limit_ranges = false;
  Demands promised;

  // Of the pods that are wanted, the driver is the first.
  std::optional<Shortage> shortage_for(const Demands& wanted) const;
};

}  // namespace relight

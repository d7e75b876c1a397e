#pragma once

#include "relight/cluster.hpp"

// What the engine reads of the objects that it is sent most often. The simulator withholds the rest, as the client
// does.
namespace relight::wanted {

// Of a new object other than the pod: enough to know it by, and to tell a latch from a blocker.
const Fields& of_creation();
// For view_driver, with the driver's container known.
const Fields& of_own_pod();
// For the cache of drivers.
const Fields& of_any_driver();
const Fields& of_executor();
// For the sums of quotas: a driver or an executor.
const Fields& of_reserving_pod();

}  // namespace relight::wanted

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/submission/ending.hpp"

namespace relight {

// An object that a pod cannot start without.
struct Mount {
  std::string kind;
  std::string name;
  std::string path;
  std::string volume;
};

// What one copy of a pod says about its driver.
struct DriverView {
  Instant created_at;  // of the pod
  bool gated = false;
  bool exempt = false;  // from repairs
  bool started = false;
  std::optional<Instant> started_at;
  std::string node;
  Cause disruption;            // why Kubernetes is taking the pod away, if it says; else its code is `deleted`
  std::optional<Meter> meter;  // without one, that of an earlier copy holds
  std::optional<Ending> ending;
  std::optional<Instant> deletion_deadline;
  std::optional<Cause> why_pending;  // if the pod says
  std::vector<Mount> mounts;         // only until it has started
};

// For `deletion_seen`, see ending_of.
DriverView view_driver(const Json& pod, const std::string& container, bool deletion_seen = false);
// For a pod that may be anyone's.
DriverView view_driver(const Json& pod);

// A container's times are whole seconds, which must not put them before what they followed in the same second.
Instant not_before(std::optional<Instant> earlier, Instant time);
// Gives a row its driver's node and start.
void copy_facts(const DriverView& driver, Submission& record);

std::vector<Mount> mounts_of(const Json& pod);

}  // namespace relight

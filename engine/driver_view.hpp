#pragma once

#include <optional>
#include <string>
#include <vector>

#include "relight/json.hpp"
#include "relight/submission.hpp"

namespace relight {

struct Ending {
  State state = State::failed;  // or succeeded
  std::optional<int> exit_code;
  std::string reason;
  std::optional<Instant> at;
};

// An object that a pod cannot start without.
struct Mount {
  std::string kind;
  std::string name;
  std::string path;
  std::string volume;
};

// What one copy of a pod says about its driver.
struct DriverView {
  bool gated = false;
  bool exempt = false;  // from repairs
  bool started = false;
  std::optional<Ending> ending;
  std::optional<Instant> deletion_deadline;
  std::string pending_reason;  // empty if the pod gives none
  std::vector<Mount> mounts;   // only until it has started
};

// `deletion_seen`: an earlier copy was being deleted while its driver had not ended.
DriverView view_driver(const Json& pod, const std::string& container, bool deletion_seen = false);
// For a pod that may be anyone's.
DriverView view_driver(const Json& pod);

std::vector<Mount> mounts_of(const Json& pod);

}  // namespace relight

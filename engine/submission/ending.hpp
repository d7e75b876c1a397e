#pragma once

#include <memory>
#include <optional>
#include <string>

#include "relight/json.hpp"
#include "relight/submission.hpp"

namespace relight {

// The container whose exit has failed a pod, and what the pod quotes of it. That is not yet scrubbed.
struct FailedContainer {
  std::string name, termination_message, exit_exception;
};

struct Ending {
  State state = State::failed;  // `lost` for an exit with 0 that may have been the answer to a SIGTERM
  std::optional<int> exit_code;
  Cause cause;
  std::optional<Instant> at;
  bool precedes_deletion = false;                    // by the node's clock, even if that was seen first
  std::shared_ptr<const FailedContainer> container;  // null if none ran and failed
  bool rests_on_events = false;                      // see eviction_event.hpp
};

// How the driver in that container ended, by one copy of its pod. Nothing if it has not, or will be restarted.
// `deletion_seen`: an earlier copy was being deleted while its driver had not ended.
std::optional<Ending> ending_of(const Json& pod, const std::string& container, bool deletion_seen);

// The same, for a deletion that another process saw and journaled.
Ending after_deletion(Ending ending);

// Gives a row that end.
void take_ending(const Ending& ending, Submission& record);

}  // namespace relight

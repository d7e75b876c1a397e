#pragma once

#include <string>

#include "engine/driver_view.hpp"
#include "relight/submission.hpp"

namespace relight {

// The little that is kept of a driver pod from a list or a watch. The daemon holds one for every driver.
struct Sighting {
  Submission shown;  // the row that it gets if the journal does not know it
  DriverView driver;
  bool deletion_seen = false;  // before its driver ended
  bool deleted = false;

  // Whether something has happened that the journal should not wait for.
  bool is_eventful() const { return driver.started || driver.ending || driver.deletion_deadline || deleted; }
};

Sighting sight(const Json& pod, const std::string& cluster);
// Takes in the watch's next copy of the pod. True if it differs in anything that a decision rests on.
bool update_sighting(Sighting& sighting, const Json& pod, bool deleted);

}  // namespace relight

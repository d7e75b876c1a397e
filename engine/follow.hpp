#pragma once

#include "engine/step.hpp"

// The actions that follow a released driver to its end.
namespace relight {

// Every driver is pending for a moment, and that is not worth a commit.
inline constexpr Millis ordinary_pending = std::chrono::seconds(2);

// True once the pod has been seen, or is known to be gone.
bool look_at_driver(Step& step);
// Each is true if it has journaled something in this pass.
bool record_ending(Step& step);
bool record_deletion(Step& step);
// Another process that finds the pod gone calls it lost, though this one's watch may yet show how the driver ended.
bool confirm_loss(Step& step);
// Journals why a driver has not started, and turns to deleting it once its start timeout has passed.
bool explain_pending(Step& step);

}  // namespace relight

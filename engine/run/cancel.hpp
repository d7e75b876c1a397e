#pragma once

#include <optional>

#include "engine/run/lookup.hpp"

namespace relight {

// Cancels an id's latest attempt, whichever journal started it. If that has ended, its outcome is the result.
void cancel_submission(Engine& engine, const Identity& identity, std::optional<Millis> grace, Callback<Outcome> done);

}  // namespace relight

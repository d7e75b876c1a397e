#pragma once

#include <string_view>

#include "relight/time.hpp"

namespace relight {

// Reads 500ms, 90s, 10m (or Spark's 10min), 2h, 90d or 1h30m. `what` names the option or setting in a BadInput.
Millis parse_duration(std::string_view text, std::string_view what);

}  // namespace relight

#pragma once

#include <algorithm>
#include <cstdint>

#include "relight/time.hpp"

namespace relight {

// The pause after the nth failure in a row: it doubles up to `longest`, and `entropy` spreads it over its upper half.
inline Millis backoff(int failures, Millis longest, std::uint64_t entropy) {
  constexpr Millis first{50};
  const auto span_ms = std::min(first * (1 << std::clamp(failures - 1, 0, 20)), longest).count();
  return Millis(span_ms - static_cast<Millis::rep>(entropy % (span_ms / 2 + 1)));
}

}  // namespace relight

#pragma once

#include <bit>
#include <cstdint>
#include <random>

#include "relight/time.hpp"

namespace relight::sim {

// All of a schedule's chance. The standard's distributions differ between libraries, and a seed must not.
// Roll at most once in an expression, since compilers differ in the order of evaluation too.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : source_(seed) {}

  int below(std::size_t limit) { return static_cast<int>(source_() % limit); }
  bool percent(int chance) { return below(100) < chance; }

  // Each order of magnitude is as likely as the next, so that both tight and slow races come up.
  Millis up_to(Millis longest) {
    const auto most = static_cast<std::uint64_t>(longest.count());
    const std::uint64_t limit = std::min(most, std::uint64_t{2} << below(std::bit_width(most)));
    return Millis(1 + below(limit));
  }

 private:
  std::mt19937_64 source_;
};

}  // namespace relight::sim

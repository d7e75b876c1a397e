#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "tests/sim/memory_journal.hpp"

namespace relight::sim {

struct Run {
  std::optional<std::string> breach;
  std::string transcript;  // if it was asked for
  int steps = 0;
};

// Plays the schedule that this seed stands for: commands and faults, and then recovery with no faults.
Run play(std::uint64_t seed, bool with_transcript, const std::function<Disk()>& new_disk = memory_disk);

}  // namespace relight::sim

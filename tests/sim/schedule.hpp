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

// What a schedule is about. Its seed's last digit decides: 7 for applications, 8 for leftovers, 9 for clusters.
enum class Subject { submissions, queue, applications, leftovers, clusters };
Subject subject_of(std::uint64_t seed);

// Plays the schedule that this seed stands for: commands and faults, and then recovery with no faults.
Run play(std::uint64_t seed, bool with_transcript, const std::function<Disk()>& new_disk = memory_disk);

}  // namespace relight::sim

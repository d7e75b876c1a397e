#pragma once

#include <cstdint>
#include <filesystem>

#include "relight/journal.hpp"
#include "tests/unit/support/temp_dir.hpp"

// Made-up history for benchmarks: 20 namespaces, 500 applications, 50 users and 25 teams, in which most submissions
// succeed, 5% fail, 1% are recovered and 0.1% are lost.
namespace relight::bench {

inline constexpr const char* sample_cluster = "https://kubernetes.example:6443";
inline constexpr Millis sample_span = std::chrono::days(89);  // just short of what --retain would remove

inline Instant wall_now() { return std::chrono::floor<Millis>(std::chrono::system_clock::now()); }

// The insert of a new submission, with a plan, labels and details of the usual sizes. Each number has an id of its own.
Change sample_acceptance(std::int64_t number, OwnerId owner, Instant now);
// The commit that follows `stored` on the way to its end. It takes five.
Change sample_progress(Submission stored, std::int64_t number);

// Commits `count` new submissions, numbered from `first`, up to a state. They share a sync for each step.
void commit_side_by_side(Journal& journal, std::int64_t first, std::int64_t count, State up_to);

// Creates a journal of `count` ended submissions, spread evenly over sample_span up to `newest`. A million take about
// 3 GB.
void fill_journal(const std::filesystem::path& path, std::int64_t count, Instant newest);

// A filled journal and an empty one.
struct Journals {
  // 1,000,000 submissions, or as many as RELIGHT_BENCH_ROWS says.
  Journals();

  const std::int64_t count;
  const Instant newest;
  const TempDir scratch;
  const std::filesystem::path filled = scratch.path() / "filled.db", empty = scratch.path() / "empty.db";
};

}  // namespace relight::bench

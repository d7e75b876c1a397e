#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "relight/time.hpp"

namespace relight::store {

class Database;
class LockFile;

// Removes old history through a connection of its own, a little at a time. Its calls throw JournalError.
class Retention {
 public:
  static constexpr int rows_per_step = 100;  // every other writer waits for a step

  // One walk through the journal, from its oldest row.
  struct Pass {
    std::string cluster;
    std::vector<std::string> namespaces;  // empty for all
    Instant cutoff;                       // what ended earlier, and has no later history, is removed

    std::int64_t after_row = 0;
    std::int64_t removed = 0;
  };

  // A writer must have opened the journal first.
  explicit Retention(const std::filesystem::path& path);
  ~Retention();

  // One transaction. False once the pass is over.
  bool step(Pass& pass);

 private:
  std::vector<std::int64_t> next_rows(Pass& pass);
  bool is_old(std::int64_t row, const Pass& pass);
  int remove_cluster_transitions(const Pass& pass);

  std::filesystem::path path_;
  std::unique_ptr<Database> database_;
  std::unique_ptr<LockFile> locks_;
};

}  // namespace relight::store

#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "relight/journal.hpp"

namespace relight::store {

class Database;
class LockFile;

struct Census {
  std::map<State, int> unfinished;
  std::optional<Instant> oldest_unsettled;
};

// A read-only connection for people's questions. It never reads a plan. Its calls throw JournalError.
class Audit {
 public:
  explicit Audit(const std::filesystem::path& path);
  ~Audit();

  std::vector<Submission> find(const Query& query);
  std::vector<HistoryEntry> timeline(std::int64_t row);
  Census census(const std::string& cluster);
  // The job's redacted details; null for a pod that was adopted without them.
  Json details(std::int64_t row);

 private:
  std::filesystem::path path_;
  std::unique_ptr<Database> database_;  // null if the file is still empty
  std::unique_ptr<LockFile> locks_;
};

}  // namespace relight::store

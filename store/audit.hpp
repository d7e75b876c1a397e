#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "relight/history.hpp"

namespace relight::store {

class Database;
class LockFile;

// A read-only connection for people's questions. It never reads a plan, and hides credentials that were stored.
// No snapshot outlasts a call.
class Audit : public HistoryReader {
 public:
  // Given a cluster it sees no other's rows, and given a limit a call that takes longer fails.
  explicit Audit(const std::filesystem::path& path, std::optional<std::string> cluster = {},
                 std::optional<Millis> time_limit = {});
  ~Audit() override;

  std::vector<Submission> find(Query query) override;
  std::vector<Submission> page(HistoryFilter filter, int limit, std::optional<std::int64_t> before_row) override;
  std::vector<Tally> summarize(HistoryFilter filter, Grouping grouping) override;
  std::vector<Concern> concerns(HistoryFilter filter, Instant now, int limit) override;
  Story story(const Submission& record, Instant now) override;
  std::string kept_log(std::int64_t row) override;
  std::vector<std::string> namespaces() override;
  Census census();

 private:
  template <class Read>
  auto reading(Read read);
  std::vector<Submission> select(const Query& query);
  void tell_of_queue(Story& story);

  std::filesystem::path path_;
  std::unique_ptr<Database> database_;
  std::unique_ptr<LockFile> locks_;
  std::optional<std::string> cluster_;
  std::optional<Millis> time_limit_;
};

}  // namespace relight::store

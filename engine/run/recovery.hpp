#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/run/engine.hpp"

namespace relight {

inline constexpr Millis default_resume_window = std::chrono::minutes(10);

struct RecoveryOptions {
  std::vector<std::string> namespaces;  // none means all that the journal knows
  Millis resume_window = default_resume_window;
  // For each submission that the pass has changed, or could not settle.
  std::function<void(State before, const Outcome&)> on_outcome;
  std::function<void(const std::string&)> on_warning;
};

struct RecoveryReport {
  int checked = 0;
  int changed = 0;
  int unsettled = 0;
  int with_live_owners = 0;
  int on_other_clusters = 0;
};

// One pass over a journal: settles dead owners' work and refreshes released drivers, then sweeps what landed late.
class Recovery {
 public:
  Recovery(Engine& engine, RecoveryOptions options, Callback<RecoveryReport> done)
      : engine_(engine), options_(std::move(options)), done_(std::move(done)) {}

  void begin() { settle_page(std::nullopt); }

 private:
  void settle_page(std::optional<std::int64_t> before_row);
  void begin_sweep();
  void list_next_collection();
  void choose_sweeps();
  void count_other_clusters();
  // Drives the queue's rows, a bounded number at once.
  void drive_queue(const Orders& orders, const std::function<void()>& when_empty);

  Engine& engine_;
  RecoveryOptions options_;
  Callback<RecoveryReport> done_;
  RecoveryReport report_;
  std::deque<Submission> queue_;
  int driving_ = 0;

  std::deque<UsedCollection> collections_;                 // still to list
  std::map<std::string, std::set<std::string>> pod_uids_;  // by application id; none if only ownerless objects have it
};

}  // namespace relight

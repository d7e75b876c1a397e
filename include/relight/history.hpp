#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "relight/journal.hpp"

// People's questions about the journal, and their answers.
namespace relight {

struct LabelFilter {
  std::string key;
  std::optional<std::string> value;  // nothing for any
};

// Every condition that is given must hold. Of a list any member will do, but of `labels` all must.
struct HistoryFilter {
  std::optional<std::string> cluster;
  std::vector<std::string> namespaces;
  std::vector<State> states;
  std::vector<std::string> causes;  // of `public_causes`
  std::vector<std::string> origins;
  std::optional<std::string> id;    // a glob
  std::optional<std::string> app;   // a glob
  std::optional<std::string> user;  // the actor, with or without its @host, or the proxy user
  std::vector<LabelFilter> labels;
  std::optional<Instant> since;  // accepted then or later
  std::optional<Instant> until;  // accepted earlier
  bool recovered = false;
  bool unfinished = false;
};

struct Grouping {
  enum class By { nothing, app, ns, time, user, cause, label };
  By by = By::nothing;
  Millis width = std::chrono::days(1);  // of a bucket of time; they are counted from 1970, UTC
  std::string label_key;
};

struct Percentiles {
  Millis p50, p90, p99;
};

// The submissions of one group.
struct Tally {
  std::optional<std::string> name;  // what they are grouped by; nothing for those that have none
  Instant begins_at;                // the bucket of time
  std::array<std::int64_t, state_names.size()> by_state{};
  std::int64_t total = 0;
  // From acceptance, of those whose release this journal saw.
  std::optional<Percentiles> time_to_release, time_to_start;
  std::map<std::string, std::int64_t> by_cause;
  std::optional<Percentiles> duration;
  Cost cost;
  std::int64_t costed = 0;  // how many have a cost

  std::optional<Cost> known_cost() const { return costed ? std::optional(cost) : std::nullopt; }
  std::int64_t count(State state) const { return by_state.at(static_cast<std::size_t>(state)); }
  // The share that failed, was lost or was rolled back, of those that ended without a cancel.
  std::optional<double> failure_rate() const {
    const std::int64_t bad = count(State::failed) + count(State::lost) + count(State::rolled_back);
    const std::int64_t judged = bad + count(State::succeeded);
    return judged ? std::optional(static_cast<double>(bad) / static_cast<double>(judged)) : std::nullopt;
  }
};

// Either is empty if there is nothing to say.
struct Advice {
  std::string waiting_for;
  std::string next;      // what to try, with commands in backquotes
  std::string spark_ui;  // how to reach it
};

// An unfinished submission that needs attention.
struct Concern {
  Submission record;
  Advice advice;
};

struct Start {
  Submission record;
  std::vector<HistoryEntry> timeline;
};

// All that is known of an id.
struct Story {
  Submission record;          // the start that was asked about
  std::vector<Start> starts;  // of every attempt, oldest first
  Json job;                   // redacted; null for a pod that was found in the cluster
  Advice advice;
  bool has_kept_log = false;
  std::optional<int> queue_position;
};

struct Census {
  std::map<State, int> unfinished;
  std::optional<Instant> oldest_unsettled;
  std::map<std::string, std::pair<int, Instant>> queues;  // by namespace: its length, and since when the oldest waits
};

// The port to them. Its calls block, and throw JournalError.
class HistoryReader {
 public:
  virtual ~HistoryReader() = default;
  virtual std::vector<Submission> find(Query query) = 0;
  // Newest first: at most `limit` of the rows that match.
  virtual std::vector<Submission> page(HistoryFilter filter, int limit, std::optional<std::int64_t> before_row) = 0;
  // The groups that have any submission, in order of their names or times. The one with no name is last.
  virtual std::vector<Tally> summarize(HistoryFilter filter, Grouping grouping) = 0;
  // What is stuck, oldest first.
  virtual std::vector<Concern> concerns(HistoryFilter filter, Instant now, int limit) = 0;
  // The record may be one that only the cluster knows.
  virtual Story story(const Submission& record, Instant now) = 0;
  // Those that have any row.
  virtual std::vector<std::string> namespaces() = 0;
  // The tail of a failed driver's log. Empty if none was kept.
  virtual std::string kept_log(std::int64_t row) = 0;
};

}  // namespace relight

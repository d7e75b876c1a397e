#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "relight/spark_cluster.hpp"
#include "relight/submission.hpp"

namespace relight {

// The message names the journal's file. After one from `commit`, the changes may or may not be on disk.
struct JournalError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct RowVersion {
  std::int64_t row = 0;
  std::int64_t revision = 0;
  bool operator==(const RowVersion&) const = default;
};

// An update, which applies if the row is still at the submission's revision; or, with no row yet, an insert.
struct Change {
  Submission submission;
  HistoryEntry entry;
  RowVersion follows;         // an insert applies if this is still the id's latest row: zero for none
  bool rewrites = false;      // an update that also stores the plan and the fixed fields
  Json details;               // as in Job. Unless it is null, it replaces the row's
  bool for_a_cancel = false;  // an insert that may use the reserve of free space
  bool had_ended = false;     // an update of a row that was final
  bool was_queued = false;    // and of one that was queued
  std::string log_tail;       // to be kept, if it is not empty
};

// Anything that a state machine commits.
using Record = std::variant<Change, ExecutorReport, spark_cluster::Transition>;

// The row as a change leaves it.
inline Submission next_revision(const Change& change) {
  Submission row = change.submission;
  const Instant now = change.entry.at;
  ++row.revision;
  if (row.state == State::running && !row.started_at) row.started_at = now;
  if (is_final(row.state) && !row.ended_at()) row.state.as<Ended>().at = now;
  return row;
}

// For this long after the gate has failed in a namespace, an insert there clears `may_gate`, unless its job insists.
inline constexpr Millis gate_failure_memory = std::chrono::hours(24);

// Such an update applies only while the row is still its id's latest, or a start that followed it would escape.
inline bool cancels_an_ended_row(const Change& change) {
  return change.had_ended && !is_final(change.submission.state);
}

// Such an insert applies only if the id has no row for that pod. `follows` cannot tell, if a later attempt is known.
inline bool records_a_foreign_pod(const Change& change) {
  return is_foreign(change.submission) && !change.submission.pod_uid.empty();
}

inline constexpr int longest_queue = 20'000;  // of one namespace

struct CommitResult {
  enum class Kind { applied, conflict, superseded, no_space, queue_full };
  Kind kind = Kind::applied;
  Submission stored;  // the row as it is now; empty for an insert that did not apply
};

// Every condition that is given must hold. Rows come newest first; those of one id, latest attempt first.
struct Query {
  std::optional<std::int64_t> row;
  std::optional<std::string> cluster;
  std::vector<std::string> namespaces;
  std::optional<std::string> id;
  std::optional<std::string> pod_name;
  std::optional<std::string> app_id;
  bool unfinished = false;
  bool unsettled = false;  // they need an owner
  std::optional<Instant> repaired_since;
  std::optional<std::int64_t> before_row;
  std::optional<int> limit;
  bool with_plans = true;
  std::optional<std::int64_t> after_row;
  bool has_pre_resources = false;
  // Each of these needs the cluster and one namespace.
  bool queued = false;                                 // in the order of their places
  std::optional<Instant> overdue_at;                   // queued past their deadline, by the server's clock
  std::optional<Instant> admitted_and_released_since;  // or not yet; they have a footprint, and are not queued
};

// A collection in which some submission of a namespace has created objects.
struct UsedCollection {
  std::string ns;
  std::string path;
  bool has_pre_resources = false;
};

// One walk through the journal, from its oldest row.
struct RetentionPass {
  std::string cluster;
  std::vector<std::string> namespaces;  // empty for all
  Instant cutoff;                       // what ended earlier, and has no later history, is removed

  std::int64_t after_row = 0;
  std::int64_t removed = 0;
  bool is_over = false;
};

// The port to the journal. Its calls block and throw JournalError, so they are made on the Worker.
class Journal {
 public:
  virtual ~Journal() = default;
  // This process as an owner. It is alive for as long as the journal stays open.
  virtual OwnerId self() const = 0;
  // One transaction, synced before it returns. The plan is erased from a row that is no longer unreleased. A
  // transition that repeats its SparkCluster's last is left out.
  virtual std::vector<CommitResult> commit(const std::vector<Record>& records) = 0;
  virtual std::vector<Submission> find(const Query& query) = 0;
  // Those of these rows that have a later revision, or that need an owner and whose owner has died.
  virtual std::vector<Submission> changed(const std::vector<RowVersion>& seen) = 0;
  // As last reported. Empty once the row has ended.
  virtual CountedExecutors counted_executors(std::int64_t row) = 0;
  virtual std::vector<UsedCollection> used_collections(const std::string& cluster) = 0;
  virtual std::vector<std::string> queued_namespaces(const std::string& cluster) = 0;
  // From 1. The rows of commands that have died do not count.
  virtual int position_in_queue(const Submission& queued) = 0;
  virtual int count_unfinished_elsewhere(const std::string& cluster) = 0;
  // The last transition of each SparkCluster whose deletion is not on record, without its verdict.
  virtual std::vector<spark_cluster::Transition> undeleted_spark_clusters(const std::string& cluster) = 0;
  // Takes a pass a little further, in one short transaction.
  virtual RetentionPass remove_old_history(RetentionPass pass) = 0;
  // Empties the write-ahead log, where erased plans linger. False if a reader is in the way.
  virtual bool truncate_log() = 0;
};

}  // namespace relight

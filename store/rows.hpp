#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "relight/journal.hpp"
#include "store/database.hpp"
#include "store/lock_file.hpp"

// The statements on the journal's tables. Transactions and plans are left to the caller.
namespace relight::store {

// needs_owner() in SQL, in the very words of its index.
inline constexpr const char* unsettled_rows =
    "INDEXED BY starts_unsettled "
    "WHERE (state = 'rolling_back' OR (state IN ('accepted', 'created', 'provisioned') AND origin != 'foreign') "
    "OR (state = 'queued' AND origin NOT IN ('api', 'resource')))";

enum class Columns { changing, all, numbered };

// A query for an id, or for a pod and its application id, also finds what is left of retired starts.
std::vector<Submission> select_starts(Database& database, const Query& query);

// Returns the new row's number.
std::int64_t insert_start(Database& database, const Submission& submission);
// False if the row is not at the revision before the submission's.
bool update_start(Database& database, const Submission& submission, Columns columns);
// What only a final row stores: its public cause, and the last word on its executors.
void store_end(Database& database, const Submission& ended);
void store_report(Database& database, const ExecutorReport& report);
// Fills in what a row says of its owner and its follower, which only their locks can tell.
void note_who_lives(Submission& row, const LockFile& locks);
// Removes a start with its history, but for what a repeat of its id needs.
void retire_start(Database& database, std::int64_t number);
// Stores a retired start again, since something has happened to it. False if it is not retired.
bool revive_start(Database& database, const Submission& submission);

// The queues for quota. The first two count index entries, and so take longer as a queue grows.
int queue_length(Database& database, const Submission& in_its_namespace);
int position_in_queue(Database& database, const Submission& queued, const LockFile& locks);
std::vector<std::string> queued_namespaces(Database& database, const std::string& cluster);

// The history of SparkClusters.
void append_transition(Database& database, const spark_cluster::Transition& transition);
std::vector<spark_cluster::Transition> select_undeleted(Database& database, const std::string& cluster);

inline constexpr int rows_removed_at_once = 100;  // every other commit waits meanwhile
// Takes a pass one step further.
RetentionPass remove_some_history(Database& database, RetentionPass pass);

State state_named(std::string_view name);

}  // namespace relight::store

#include "store/audit.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <chrono>

#include "store/advice.hpp"
#include "store/database.hpp"
#include "store/hiding.hpp"
#include "store/lock_file.hpp"
#include "store/rows.hpp"
#include "store/selection.hpp"

namespace relight::store {
namespace {

// Interrupts a connection's statements once their time is up.
class TimeLimit {
 public:
  TimeLimit(SQLite::Database& connection, std::optional<Millis> limit)
      : handle_(connection.getHandle()), deadline_(std::chrono::steady_clock::now() + limit.value_or(Millis(0))) {
    constexpr int instructions_between_looks = 10'000;
    if (limit) sqlite3_progress_handler(handle_, instructions_between_looks, is_up, this);
  }
  TimeLimit(const TimeLimit&) = delete;
  TimeLimit& operator=(const TimeLimit&) = delete;
  ~TimeLimit() { sqlite3_progress_handler(handle_, 0, nullptr, nullptr); }

 private:
  static int is_up(void* self) { return std::chrono::steady_clock::now() > static_cast<TimeLimit*>(self)->deadline_; }

  sqlite3* handle_;
  std::chrono::steady_clock::time_point deadline_;
};

Json stored_details(Database& database, std::int64_t row) {
  SQLite::Statement& select = database.statement("SELECT body FROM details WHERE start = ?");
  select.bind(1, row);
  Json details;
  while (select.executeStep()) details = Json::parse(select.getColumn(0).getString());
  return details;
}

std::string stored_log(Database& database, std::int64_t row) {
  SQLite::Statement& select = database.statement("SELECT tail FROM logs WHERE start = ?");
  select.bind(1, row);
  std::string tail;
  while (select.executeStep()) tail = select.getColumn(0).getString();
  return tail;
}

std::vector<HistoryEntry> read_timeline(Database& database, std::int64_t row) {
  SQLite::Statement& select = database.statement(
      "SELECT at, state, actor, reason, recovery, holdup FROM history WHERE start = ? ORDER BY revision");
  select.bind(1, row);
  const auto details = [&] { return stored_details(database, row); };
  std::vector<HistoryEntry> entries;
  while (select.executeStep()) {
    entries.push_back({Instant(Millis(select.getColumn(0).getInt64())), state_named(select.getColumn(1).getString()),
                       select.getColumn(2).getString(), shown_reason(select.getColumn(3).getString(), details),
                       select.getColumn(4).getInt() != 0});
    if (!select.isColumnNull(5)) entries.back().holdup = cause_named(select.getColumn(5).getText());
  }
  return entries;
}

HistoryEntry latest_of(const std::vector<HistoryEntry>& timeline) {
  return timeline.empty() ? HistoryEntry() : timeline.back();
}

}  // namespace

Audit::Audit(const std::filesystem::path& path, std::optional<std::string> cluster, std::optional<Millis> time_limit)
    : path_(path), cluster_(std::move(cluster)), time_limit_(time_limit) {
  naming_journal("open", path, [&] {
    database_ = open_for_reading(path);
    locks_ = std::make_unique<LockFile>(path, LockFile::Access::look);
  });
}

Audit::~Audit() = default;

// In one snapshot, which is let go however the read ends.
template <class Read>
auto Audit::reading(Read read) {
  return naming_journal("read", path_, [&] {
    const SQLite::Transaction snapshot(database_->sql());
    try {
      const TimeLimit limit(database_->sql(), time_limit_);
      return read();
    } catch (const std::exception&) {
      const bool interrupted = database_->sql().getErrorCode() == SQLITE_INTERRUPT;
      database_->reset_statements();
      if (!interrupted) throw;
      throw JournalError(
          fmt::format("it takes over {} ms to answer; ask for less", time_limit_.value_or(Millis(0)).count()));
    }
  });
}

std::vector<Submission> Audit::select(const Query& query) {
  std::vector<Submission> rows = select_starts(*database_, query);
  for (Submission& row : rows) {
    note_who_lives(row, *locks_);
    row.cause.message = shown_reason(std::move(row.cause.message), [&] { return stored_details(*database_, row.row); });
    row.labels = shown_labels(std::move(row.labels));
  }
  return rows;
}

std::vector<Submission> Audit::find(Query query) {
  if (cluster_) query.cluster = cluster_;
  return reading([&] { return select(query); });
}

std::vector<Submission> Audit::page(HistoryFilter filter, int limit, std::optional<std::int64_t> before_row) {
  if (cluster_) filter.cluster = cluster_;
  return reading([&] {
    std::vector<Submission> rows;
    for (const std::int64_t number : Selection(*database_, filter, before_row).newest(limit))
      rows.push_back(std::move(select({.row = number}).at(0)));
    return rows;
  });
}

std::vector<Tally> Audit::summarize(HistoryFilter filter, Grouping grouping) {
  if (cluster_) filter.cluster = cluster_;
  return reading([&] { return tally(*database_, filter, grouping); });
}

std::vector<Concern> Audit::concerns(HistoryFilter filter, Instant now, int limit) {
  if (cluster_) filter.cluster = cluster_;
  return reading([&] {
    filter.unfinished = true;
    std::vector<std::int64_t> suspects;
    Selection(*database_, filter)
        .for_each(
            "number, iif(state = 'queued', origin NOT IN ('api', 'resource'), "
            "state != 'running' OR deletion_seen OR json_extract(executors, '$[1]') = 0)",
            [&](auto& row) {
              if (row.getColumn(1).getInt()) suspects.push_back(row.getColumn(0).getInt64());
            });
    std::sort(suspects.begin(), suspects.end());

    std::vector<Concern> found;
    for (const std::int64_t number : suspects) {
      if (std::ssize(found) >= limit) break;
      const Submission record = select({.row = number}).at(0);
      const HistoryEntry latest = latest_of(read_timeline(*database_, number));
      const Json details = record.state == State::running ? stored_details(*database_, number) : Json();
      if (is_stuck(record, latest, now, details)) found.push_back({record, advise(record, latest, now, details)});
    }
    return found;
  });
}

Story Audit::story(const Submission& record, Instant now) {
  return reading([&] {
    Story story{.record = record, .job = shown_details(stored_details(*database_, record.row))};
    story.has_kept_log = !stored_log(*database_, record.row).empty();
    HistoryEntry latest;
    for (const Submission& start : select({.cluster = record.cluster, .namespaces = {record.ns}, .id = record.id})) {
      story.starts.push_back({start, read_timeline(*database_, start.row)});
      if (start.row != record.row) continue;
      story.record = start;  // it may have moved on, and must agree with its timeline
      latest = latest_of(story.starts.back().timeline);
    }
    std::reverse(story.starts.begin(), story.starts.end());
    story.advice = advise(story.record, latest, now, story.job, story.has_kept_log);
    if (story.record.state == State::queued && (story.record.owner_alive || is_left_to_daemon(story.record)))
      tell_of_queue(story);
    return story;
  });
}

// Only the reason of the first is kept up to date.
void Audit::tell_of_queue(Story& story) {
  constexpr int most_passed_over = 64;
  const Submission& record = story.record;
  const int position = position_in_queue(*database_, record, *locks_);
  std::string why = record.cause.message;
  for (const Submission& first :
       select({.cluster = record.cluster, .namespaces = {record.ns}, .limit = most_passed_over, .queued = true})) {
    if (!first.owner_alive && !is_left_to_daemon(first)) continue;
    if (first.row != record.row && first.cause.code == Cause::Code::quota &&
        !first.cause.message.starts_with(behind_opening))
      why = first.cause.after(behind_opening).message;
    break;
  }
  story.queue_position = position;
  story.advice.waiting_for = waiting_for_quota(record.ns, position, why);
}

// It hops from each name to the next.
std::vector<std::string> Audit::namespaces() {
  return reading([&] {
    SQLite::Statement& select = database_->statement(
        "WITH RECURSIVE names(name) AS (SELECT min(namespace) FROM starts UNION ALL "
        "SELECT (SELECT min(namespace) FROM starts WHERE namespace > name) FROM names WHERE name IS NOT NULL) "
        "SELECT name FROM names WHERE name IS NOT NULL");
    std::vector<std::string> names;
    while (select.executeStep()) names.push_back(select.getColumn(0).getString());
    return names;
  });
}

std::string Audit::kept_log(std::int64_t row) {
  return reading([&] { return stored_log(*database_, row); });
}

Census Audit::census() {
  const std::string& cluster = cluster_.value();
  return reading([&] {
    Census census;
    SQLite::Statement& counts = database_->statement(
        "SELECT state, count(*) FROM starts WHERE ended_at IS NULL AND cluster = ? GROUP BY state");
    counts.bind(1, cluster);
    while (counts.executeStep()) census.unfinished[state_named(counts.getColumn(0).getString())] = counts.getColumn(1);
    // One that was released has been unsettled only since it began to roll back.
    SQLite::Statement& oldest =
        database_->statement(fmt::format("SELECT min(coalesce((SELECT min(at) FROM history WHERE start = number AND "
                                         "state = 'rolling_back' AND released_at IS NOT NULL), "
                                         "admitted_at - server_ahead_ms, accepted_at)) "
                                         "FROM starts {} AND state != 'queued' AND cluster = ?",
                                         unsettled_rows));
    oldest.bind(1, cluster);
    while (oldest.executeStep()) {
      if (!oldest.isColumnNull(0)) census.oldest_unsettled = Instant(Millis(oldest.getColumn(0).getInt64()));
    }
    SQLite::Statement& queues = database_->statement(
        "SELECT namespace, count(*), min(accepted_at) FROM starts INDEXED BY starts_queued "
        "WHERE state = 'queued' AND cluster = ? GROUP BY namespace");
    queues.bind(1, cluster);
    while (queues.executeStep()) {
      census.queues[queues.getColumn(0).getString()] = {queues.getColumn(1).getInt(),
                                                        Instant(Millis(queues.getColumn(2).getInt64()))};
    }
    return census;
  });
}

}  // namespace relight::store

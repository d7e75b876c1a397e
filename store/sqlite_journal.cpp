#include "store/sqlite_journal.hpp"

#include <SQLiteCpp/VariadicBind.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <system_error>

#include "store/backup.hpp"
#include "store/damage.hpp"
#include "store/database.hpp"
#include "store/executor_format.hpp"
#include "store/hiding.hpp"
#include "store/lock_file.hpp"
#include "store/plan_format.hpp"
#include "store/rows.hpp"
#include "store/schema.hpp"

namespace relight::store {
namespace {

// SQLite would make it readable by all, and gives its log the same mode.
const std::filesystem::path& created_privately(const std::filesystem::path& path) {
  if (std::filesystem::exists(path)) {
    using std::filesystem::perms;
    if (std::filesystem::is_regular_file(path) && std::filesystem::is_empty(path))
      std::filesystem::permissions(path, perms::owner_read | perms::owner_write);
    return path;
  }
  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
  const int descriptor = open(path.c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0600);
  if (descriptor < 0) throw std::system_error(errno, std::generic_category());
  close(descriptor);
  return path;
}

class SqliteJournal : public Journal {
 public:
  SqliteJournal(const std::filesystem::path& path, OnCommit on_commit)
      : path_(created_privately(path)),
        database_(path, SQLite::OPEN_READWRITE),
        locks_(path, LockFile::Access::own),
        on_commit_(std::move(on_commit)) {
    database_.sql().exec("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY");
    // Work is at the tables' ends, so a quarter of the usual cache holds it. A large batch may still take more.
    database_.sql().exec("PRAGMA cache_size = 128; PRAGMA cache_spill = 2000");
    if (std::filesystem::file_size(path) <= most_bytes_checked_at_opening) check_pages(database_.sql());
    const std::lock_guard locked(locks_);
    migrate(database_.sql());
    restore_if_backup(database_.sql());
  }

  ~SqliteJournal() override {
    try {
      empty_log();
    } catch (const std::exception&) {
      // Every commit is safe in the log, and the next writer will empty it.
    }
  }

  OwnerId self() const override { return locks_.self(); }

  std::vector<CommitResult> commit(const std::vector<Record>& records) override {
    const auto began = std::chrono::steady_clock::now();
    commit_failed_ = true;
    has_room_.reset();
    std::vector<CommitResult> results(records.size());
    writing("write", [&] {
      return std::transform(records.begin(), records.end(), results.begin(), [this](const Record& record) {
        return std::visit([this](const auto& its) { return write(its); }, record);
      });
    });
    commit_failed_ = false;
    if (on_commit_)
      on_commit_(records, results, std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
    return results;
  }

  RetentionPass remove_old_history(RetentionPass pass) override {
    return writing("remove old history from", [&] { return remove_some_history(database_, std::move(pass)); });
  }

  std::vector<spark_cluster::Transition> undeleted_spark_clusters(const std::string& cluster) override {
    return reading([&] { return select_undeleted(database_, cluster); });
  }

  std::vector<Submission> find(const Query& query) override {
    return reading([&] {
      std::vector<Submission> rows = select_starts(database_, query);
      for (Submission& row : rows) complete(row, query.with_plans);
      return rows;
    });
  }

  std::vector<Submission> changed(const std::vector<RowVersion>& seen) override {
    return reading([&] {
      std::vector<Submission> rows;
      for (const RowVersion& version : seen) {
        for (Submission& row : select_starts(database_, {.row = version.row})) {
          if (row.revision == version.revision && (!needs_owner(row) || locks_.is_alive(row.owner))) continue;
          complete(row, true);
          rows.push_back(std::move(row));
        }
      }
      return rows;
    });
  }

  CountedExecutors counted_executors(std::int64_t row) override {
    return reading([&] {
      SQLite::Statement& select = bound("SELECT body FROM counted_executors WHERE start = ?", row);
      return select.executeStep() ? decode_counted(select.getColumn(0).getString()) : CountedExecutors();
    });
  }

  std::vector<UsedCollection> used_collections(const std::string& cluster) override {
    return reading([&] {
      SQLite::Statement& select =
          bound("SELECT namespace, path, has_pre_resources FROM used_collections WHERE cluster = ?", cluster);
      std::vector<UsedCollection> used;
      while (select.executeStep())
        used.push_back(
            {select.getColumn(0).getString(), select.getColumn(1).getString(), select.getColumn(2).getInt() != 0});
      return used;
    });
  }

  std::vector<std::string> queued_namespaces(const std::string& cluster) override {
    return reading([&] { return store::queued_namespaces(database_, cluster); });
  }

  int position_in_queue(const Submission& queued) override {
    return reading([&] { return store::position_in_queue(database_, queued, locks_); });
  }

  int count_unfinished_elsewhere(const std::string& cluster) override {
    return reading([&] {
      SQLite::Statement& count = bound("SELECT count(*) FROM starts WHERE ended_at IS NULL AND cluster != ?", cluster);
      count.executeStep();
      return count.getColumn(0).getInt();
    });
  }

  bool truncate_log() override {
    return naming_journal("checkpoint", path_, [this] { return empty_log(); });
  }

 private:
  template <class... Values>
  SQLite::Statement& bound(const char* text, const Values&... values) {
    SQLite::Statement& statement = database_.statement(text);
    SQLite::bind(statement, values...);
    return statement;
  }

  CommitResult write(const Change& change) { return change.submission.row ? update(change) : insert(change); }

  CommitResult write(const ExecutorReport& report) {
    if (has_room()) store_report(database_, report);  // the reserve is for cancels and outcomes
    return {};
  }
  CommitResult write(const spark_cluster::Transition& transition) {
    append_transition(database_, transition);
    return {};
  }

  // In one transaction, so that a row and its plan agree.
  template <class Action>
  std::invoke_result_t<Action> transact(SQLite::TransactionBehavior behavior, Action action) {
    SQLite::Transaction transaction(database_.sql(), behavior);
    const std::shared_ptr<void> resetting(nullptr, [this](void*) { database_.reset_statements(); });
    auto result = action();
    transaction.commit();
    return result;
  }

  template <class Write>
  std::invoke_result_t<Write> writing(const char* verb, Write write) {
    return naming_journal(verb, path_, [&] {
      const std::lock_guard locked(locks_);
      if (is_damaged_) throw JournalError("it is damaged");
      return transact(SQLite::TransactionBehavior::IMMEDIATE, [&] {
        database_.check_still_known();
        return write();
      });
    });
  }

  template <class Read>
  std::invoke_result_t<Read> reading(Read read) {
    return naming_journal("read", path_, [&] {
      try {
        return transact(SQLite::TransactionBehavior::DEFERRED, read);
      } catch (const SQLite::Exception& error) {
        is_damaged_ |= error.getErrorCode() == SQLITE_CORRUPT;
        throw;
      }
    });
  }

  std::vector<Submission> rows_of_id(const Submission& row, std::optional<int> limit = std::nullopt) {
    return select_starts(database_, {.cluster = row.cluster, .namespaces = {row.ns}, .id = row.id, .limit = limit});
  }

  bool is_superseded(const Submission& row) {
    const std::vector<Submission> latest = rows_of_id(row, 1);
    return !latest.empty() && latest.front().row != row.row;
  }

  // Retention frees pages inside the file, and none on the file system. The log cannot use those, and needs half.
  bool has_room() {
    if (has_room_) return *has_room_;
    const std::uintmax_t available = std::filesystem::space(path_).available;
    const auto free_in_file = [this]() -> std::uintmax_t {
      return database_.sql()
          .execAndGet("SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size")
          .getInt64();
    };
    has_room_ =
        available >= reserved_bytes || available + std::min(free_in_file(), reserved_bytes / 2) >= reserved_bytes;
    return *has_room_;
  }

  bool gate_failed_lately(const Submission& row) {
    return bound(
               "SELECT 1 FROM starts INDEXED BY starts_whose_gate_failed "
               "WHERE gate_failed AND namespace = ? AND accepted_at > ? AND cluster = ?",
               row.ns, (row.accepted_at - gate_failure_memory).time_since_epoch().count(), row.cluster)
        .executeStep();
  }

  CommitResult insert(const Change& change) {
    Submission row = next_revision(change);
    const bool is_foreign_pod = records_a_foreign_pod(change);
    const auto known = rows_of_id(row, is_foreign_pod ? std::nullopt : std::optional(1));
    if (change.follows != (known.empty() ? RowVersion{} : RowVersion{known[0].row, known[0].revision})) {
      return {CommitResult::Kind::conflict};
    }
    if (is_foreign_pod && std::ranges::count(known, row.pod_uid, &Submission::pod_uid) > 0) {
      return {CommitResult::Kind::conflict};
    }
    const bool can_wait = row.state <= State::accepted || (is_foreign(row) && !change.for_a_cancel);
    if (can_wait && !has_room()) return {CommitResult::Kind::no_space};
    if (row.state == State::queued && queue_length(database_, row) >= longest_queue)
      return {CommitResult::Kind::queue_full};
    if (const auto* start = row.state.find<Unreleased>(); start && start->may_gate && !start->insists_on_gate)
      row.state.as<Unreleased>().may_gate = !gate_failed_lately(row);
    row.row = insert_start(database_, row);
    complete(row, false);
    store_plan(row);
    store_attachments(row, change);
    append_history(row, change.entry);
    return {CommitResult::Kind::applied, std::move(row)};
  }

  CommitResult update(const Change& change) {
    Submission row = next_revision(change);
    if (cancels_an_ended_row(change) && is_superseded(row)) {
      for (Submission& stored : rows_of_id(row)) {
        if (stored.row != row.row) continue;
        complete(stored, true);
        return {CommitResult::Kind::superseded, std::move(stored)};
      }
    }
    HistoryEntry entry = change.entry;
    entry.recovery = takes_over_from_dead_owner(row);
    row.recovered |= entry.recovery;
    if (!update_start(database_, row, change.rewrites ? Columns::all : Columns::changing) &&
        !revive_start(database_, row))
      return {CommitResult::Kind::conflict, load(row.row)};
    if (change.rewrites) store_plan(row);
    store_attachments(row, change);
    if (!is_unreleased(row.state)) bound("DELETE FROM plans WHERE start = ?", row.row).exec();
    append_history(row, entry);
    return {CommitResult::Kind::applied, std::move(row)};
  }

  bool takes_over_from_dead_owner(const Submission& row) {
    SQLite::Statement& before =
        bound("SELECT owner, state, origin FROM starts WHERE number = ? AND owner != ?", row.row, row.owner);
    bool orphaned = false;
    while (before.executeStep()) {
      orphaned = needs_owner({.origin = before.getColumn(2).getString(),
                              .state = state_named(before.getColumn(1).getString())}) &&
                 !locks_.is_alive(before.getColumn(0).getInt64());
    }
    return orphaned;
  }

  void store_attachments(const Submission& row, const Change& change) {
    if (!change.details.is_null())
      bound("INSERT OR REPLACE INTO details VALUES (?, ?)", row.row, to_text(change.details)).exec();
    if (!change.log_tail.empty() && has_room())
      bound("INSERT OR REPLACE INTO logs VALUES (?, ?)", row.row, change.log_tail).exec();
    if (is_final(row.state)) store_end(database_, row);
  }

  // And where it will create objects.
  void store_plan(const Submission& row) {
    if (row.plan()) bound("INSERT INTO plans VALUES (?, ?, ?)", row.row, plan_format, encode_plan(*row.plan())).exec();
    if (is_foreign(row)) return;
    const char* use =
        "INSERT INTO used_collections VALUES (?, ?, ?, ?4) "
        "ON CONFLICT DO UPDATE SET has_pre_resources = 1 WHERE ?4 > has_pre_resources";
    bound(use, row.cluster, row.ns, core_collection(row.ns, "pods"), 0).exec();
    for (const ObjectRecord& object : row.objects)
      bound(use, row.cluster, row.ns, object.collection, int{object.pre_resource}).exec();
  }

  void append_history(const Submission& row, const HistoryEntry& entry) {
    SQLite::Statement& insert = bound("INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row.row, row.revision,
                                      entry.at.time_since_epoch().count(), std::string(name_of(entry.state)),
                                      entry.actor, entry.reason, int{entry.recovery});
    entry.holdup ? insert.bind(8, std::string(name_of_code(*entry.holdup))) : insert.bind(8);
    insert.exec();
  }

  Submission load(std::int64_t number) {
    std::vector<Submission> rows = select_starts(database_, {.row = number});
    if (rows.empty()) throw JournalError("a row that was being worked on is gone");
    complete(rows.front(), true);
    return std::move(rows.front());
  }

  Json details_of(const Submission& row) {
    SQLite::Statement& select = bound("SELECT body FROM details WHERE start = ?", row.row);
    return select.executeStep() ? Json::parse(select.getColumn(0).getString(), nullptr, false) : Json();
  }

  void complete(Submission& row, bool with_plan) {
    note_who_lives(row, locks_);
    // Commands print these too. An unfinished row's reason is the engine's to compare, and will be rewritten.
    row.labels = shown_labels(std::move(row.labels));
    std::string& reason = row.cause.message;
    if (is_final(row.state)) reason = shown_reason(std::move(reason), [&] { return details_of(row); });
    if (!with_plan || !is_unreleased(row.state)) return;
    SQLite::Statement& select = bound("SELECT format, body FROM plans WHERE start = ?", row.row);
    while (select.executeStep()) {
      row.state.as<Unreleased>().plan =
          std::make_shared<const Plan>(decode_plan(select.getColumn(0), select.getColumn(1).getString()));
    }
  }

  // Whoever wrote it: a process that was killed has left its erased plan there too.
  bool empty_log() {
    constexpr int reader_patience_ms = 100;  // every writer waits meanwhile
    if (commit_failed_ || is_damaged_ ||
        std::filesystem::file_size(std::filesystem::canonical(path_).concat("-wal")) == 0)
      return true;
    const std::lock_guard locked(locks_);
    database_.sql().setBusyTimeout(reader_patience_ms);
    const bool busy = database_.sql().execAndGet("PRAGMA wal_checkpoint(TRUNCATE)").getInt() != 0;
    database_.sql().setBusyTimeout(Database::busy_timeout_ms);
    return !busy;
  }

  std::filesystem::path path_;
  Database database_;
  LockFile locks_;
  OnCommit on_commit_;
  std::optional<bool> has_room_;  // asked once in a transaction
  bool commit_failed_ = false;    // then the files are left alone
  bool is_damaged_ = false;       // and then too
};

}  // namespace

std::unique_ptr<Journal> open_journal(const std::filesystem::path& path, const OnCommit& on_commit) {
  return naming_journal("open", path, [&] {
    check_log(path);
    return std::make_unique<SqliteJournal>(path, on_commit);
  });
}

}  // namespace relight::store

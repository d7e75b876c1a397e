#include "store/backup.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "store/database.hpp"
#include "store/schema.hpp"

namespace relight::store {
namespace {

void check_call(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

void sync_path(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  check_call(descriptor >= 0);
  const bool synced = fsync(descriptor) == 0;
  close(descriptor);
  check_call(synced);
}

// A private file beside the one that it is to become, and gone unless it does.
class PartialFile {
 public:
  explicit PartialFile(const std::filesystem::path& goal) : goal_(goal), path_(goal.string() + ".partial-XXXXXX") {
    const int descriptor = mkstemp(path_.data());
    check_call(descriptor >= 0);
    close(descriptor);
  }
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile() { unlink(path_.c_str()); }

  const std::string& path() const { return path_; }

  void finish() {
    sync_path(path_);
    // Network file systems, where backups often go, may not know the flag.
    check_call(renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, goal_.c_str(), RENAME_NOREPLACE) == 0 ||
               (errno == EINVAL && std::rename(path_.c_str(), goal_.c_str()) == 0));
    sync_path(goal_.parent_path());
  }

 private:
  std::filesystem::path goal_;
  std::string path_;
};

void write_copy(Database& journal, const std::string& path, Instant now) {
  SQLite::Database copy(path, SQLite::OPEN_READWRITE);
  // The pages say that they have a log. Locked exclusively, that needs no shared memory, which a network mount lacks.
  copy.exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA secure_delete = ON; PRAGMA journal_mode = OFF");
  copy_database(journal.sql(), copy);
  copy.exec("DELETE FROM plans");
  // A copy of a backup is no newer than that was.
  copy.exec(fmt::format("INSERT INTO backup_mark SELECT {} WHERE NOT EXISTS (SELECT 1 FROM backup_mark)",
                        now.time_since_epoch().count()));
  copy.exec("PRAGMA journal_mode = DELETE");
}

// Recovery then treats these as it does a rollback from `provisioned`: back to `released` if the pod is found so,
// `rolled_back` if it is deleted unreleased, and otherwise `lost`.
constexpr const char* restoring = R"(
  UPDATE starts SET may_have_restarted = 1 WHERE state = 'rolled_back' AND ended_at IS NOT NULL;
  UPDATE starts SET may_have_restarted = 1 WHERE state = 'rolling_back' AND ended_at IS NULL AND ends_as = 'rolled_back';
  UPDATE retired SET may_have_restarted = 1 WHERE state = 'rolled_back';

  CREATE TEMP TABLE unreleased AS
    SELECT number FROM starts
    WHERE ended_at IS NULL AND state IN ('accepted', 'created', 'provisioned') AND origin != 'foreign';
  UPDATE starts SET revision = revision + 1, state = 'rolling_back', ends_as = 'lost', owner = 0,
    reason = 'it was unreleased in the backup of '
      || (SELECT strftime('%Y-%m-%dT%H:%M:%SZ', taken_at / 1000, 'unixepoch') FROM backup_mark)
      || ', from which the journal was restored'
    WHERE number IN unreleased;
  INSERT INTO history (start, revision, at, state, actor, reason)
    SELECT number, revision, CAST((julianday() - 2440587.5) * 86400000 AS INTEGER), state, 'restore', reason
    FROM starts WHERE number IN unreleased;
  DROP TABLE unreleased;
  DELETE FROM backup_mark;
)";

}  // namespace

void back_up(const std::filesystem::path& journal, const std::filesystem::path& copy, Instant now) {
  const auto source = naming_journal("open", journal, [&] { return open_for_reading(journal); });
  try {
    if (std::filesystem::exists(std::filesystem::symlink_status(copy)))
      throw JournalError("it exists, and a backup replaces nothing");
    PartialFile partial(std::filesystem::absolute(copy));
    write_copy(*source, partial.path(), now);
    partial.finish();
  } catch (const std::exception& error) {
    throw JournalError(fmt::format("cannot write the backup {}: {}", copy.string(), error.what()));
  }
}

void restore_if_backup(SQLite::Database& database) {
  if (database.execAndGet("SELECT count(*) FROM backup_mark").getInt() == 0) return;
  use_write_ahead_log(database);
  SQLite::Transaction transaction(database, SQLite::TransactionBehavior::IMMEDIATE);
  database.exec(restoring);
  transaction.commit();
}

}  // namespace relight::store

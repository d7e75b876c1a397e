#include "store/schema.hpp"

#include <fmt/format.h>

#include <array>

#include "relight/journal.hpp"

namespace relight::store {
namespace {

constexpr int application_id = 0x524c4754;  // "RLGT"

}  // namespace

std::span<const char* const> migrations() {
  static constexpr std::array embedded{
#include "store/migrations.inc"
  };
  return embedded;
}

int checked_format(SQLite::Database& database, std::span<const char* const> known) {
  // One statement, so that another process's migration cannot come between the three.
  SQLite::Statement header(database,
                           "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema) "
                           "FROM pragma_application_id, pragma_user_version");
  header.executeStep();
  const int application = header.getColumn(0);
  const int format = header.getColumn(1);
  if (application == 0 && format == 0 && header.getColumn(2).getInt() == 0) return 0;
  if (application != application_id || format < 1) throw JournalError("it is a database, but not a Relight journal");
  if (format > std::ssize(known)) {
    throw JournalError(fmt::format(
        "it has format {}, from a newer release, and this one knows up to {}; upgrade Relight", format, known.size()));
  }
  return format;
}

void use_write_ahead_log(SQLite::Database& database) {
  SQLite::Statement change(database, "PRAGMA journal_mode = WAL");
  // To its end: the answer comes before the commit, whose failure would otherwise pass unseen.
  while (change.executeStep()) {
    if (change.getColumn(0).getString() != "wal")
      throw JournalError("its file system does not support a write-ahead log");
  }
}

void migrate(SQLite::Database& database, std::span<const char* const> known) {
  if (checked_format(database, known) == std::ssize(known)) return;
  use_write_ahead_log(database);
  migrate_copy(database, known);
}

void migrate_copy(SQLite::Database& database, std::span<const char* const> known) {
  const int format = checked_format(database, known);
  SQLite::Transaction transaction(database, SQLite::TransactionBehavior::IMMEDIATE);
  for (const char* migration : known.subspan(format)) database.exec(migration);
  database.exec(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, known.size()));
  transaction.commit();
}

}  // namespace relight::store

#include "store/backup.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <map>
#include <string>
#include <vector>

#include "store/database.hpp"
#include "store/hiding.hpp"
#include "store/new_file.hpp"
#include "store/schema.hpp"
#include "store/temporary.hpp"

namespace relight::store {
namespace {

void copy_rows(SQLite::Database& journal, SQLite::Database& copy, const std::string& table) {
  static const std::map<std::string, Replacements> hidden{
      {"starts",
       {{"reason", "shown_reason(reason, (SELECT body FROM details WHERE start = number))"},
        {"labels", "shown_labels(labels)"}}},
      {"history", {{"reason", "shown_reason(reason, (SELECT body FROM details WHERE start = history.start))"}}},
      {"details", {{"body", "shown_details(body)"}}},
      {"cluster_transitions", {{"reason", "shown_reason(reason, NULL)"}}}};
  const std::string columns = columns_of(journal, table, hidden.contains(table) ? hidden.at(table) : Replacements());
  SQLite::Statement select(journal, fmt::format("SELECT {} FROM \"{}\"", columns, table));
  const std::string parameters(select.getColumnCount(), '?');
  SQLite::Statement insert(copy, fmt::format("INSERT INTO \"{}\" VALUES ({})", table, fmt::join(parameters, ", ")));
  while (select.executeStep()) {
    for (int at = 0; at < select.getColumnCount(); ++at) {
      const SQLite::Column value = select.getColumn(at);
      switch (value.getType()) {
        case SQLITE_INTEGER: insert.bind(at + 1, value.getInt64()); break;
        case SQLITE_FLOAT: insert.bind(at + 1, value.getDouble()); break;
        case SQLITE_TEXT: insert.bind(at + 1, value.getString()); break;
        case SQLITE_BLOB: insert.bind(at + 1, value.getString().data(), value.getBytes()); break;
        default: insert.bind(at + 1);
      }
    }
    insert.exec();
    insert.reset();
  }
}

// Copies the tables from one snapshot, and returns the statements that make the indexes, views and triggers.
// Row by row and not page by page, so that no secret is ever written, not even in a page's unused bytes.
std::vector<std::string> copy_tables(SQLite::Database& journal, SQLite::Database& copy) {
  const SQLite::Transaction snapshot(journal);
  std::vector<std::string> later;
  SQLite::Statement schema(journal,
                           "SELECT type, name, sql FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*' ORDER BY rowid");
  while (schema.executeStep()) {
    if (schema.getColumn(0).getString() != "table") {
      later.push_back(schema.getColumn(2).getString());
      continue;
    }
    copy.exec(schema.getColumn(2).getString());
    const std::string table = schema.getColumn(1).getString();
    if (table != "plans" && table != "labels") copy_rows(journal, copy, table);
  }
  copy.exec("DELETE FROM sqlite_sequence");
  copy_rows(journal, copy, "sqlite_sequence");
  for (const std::string pragma : {"PRAGMA application_id", "PRAGMA user_version"})
    copy.exec(fmt::format("{} = {}", pragma, journal.execAndGet(pragma).getInt()));
  return later;
}

void write_copy(SQLite::Database& journal, SQLite::Database& copy, Instant now) {
  define_hiding_functions(journal);
  copy.exec("BEGIN");
  const std::vector<std::string> definitions = copy_tables(journal, copy);
  copy.exec("INSERT INTO labels SELECT key || '=' || value, number FROM starts, json_each(starts.labels)");
  for (const std::string& definition : definitions) copy.exec(definition);
  // A copy of a backup is no newer than that was.
  copy.exec(fmt::format("INSERT INTO backup_mark SELECT {} WHERE NOT EXISTS (SELECT 1 FROM backup_mark)",
                        now.time_since_epoch().count()));
  copy.exec("COMMIT");
}

// Recovery then treats these as it does a rollback from `provisioned`: back to `released` if the pod is found so,
// `rolled_back` if it is deleted unreleased, and otherwise `lost`.
constexpr const char* restoring = R"(
  UPDATE starts SET may_have_restarted = 1 WHERE state = 'rolled_back' AND ended_at IS NOT NULL;
  UPDATE starts SET may_have_restarted = 1 WHERE state = 'rolling_back' AND ended_at IS NULL AND ends_as = 'rolled_back';
  UPDATE retired SET may_have_restarted = 1 WHERE state = 'rolled_back';

  CREATE TEMP TABLE unreleased AS
    SELECT number FROM starts
    WHERE ended_at IS NULL AND state IN ('queued', 'accepted', 'created', 'provisioned') AND origin != 'foreign';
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
    NewFile file(std::filesystem::absolute(copy));
    place_temporary_files(file.database(), copy);
    write_copy(source->sql(), file.database(), now);
    file.finish();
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

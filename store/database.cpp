#include "store/database.hpp"

#include <sqlite3.h>

#include "store/schema.hpp"

namespace relight::store {

// An absolute path cannot be taken for ":memory:" or a URI.
Database::Database(const std::filesystem::path& path, int sqlite_flags)
    : connection_(std::filesystem::absolute(path).string(), sqlite_flags, busy_timeout_ms) {
  // A checkpoint needs the write lock, and would change a file that turns out not to be ours.
  sqlite3_db_config(connection_.getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  // SQLite takes a file of one byte for an empty one, and would overwrite it.
  if (std::filesystem::file_size(path) == 1) throw JournalError("file is not a database");
  checked_format(connection_);
}

SQLite::Statement& Database::statement(const std::string& text) {
  SQLite::Statement& statement = statements_.try_emplace(text, connection_, text).first->second;
  statement.tryReset();
  statement.clearBindings();
  return statement;
}

void Database::reset_statements() {
  for (auto& entry : statements_) entry.second.tryReset();
}

}  // namespace relight::store

#pragma once

#include <SQLiteCpp/SQLiteCpp.h>

#include <span>

namespace relight::store {

// The SQL of migrations/, in order. A journal's format is the number of them that it has had.
std::span<const char* const> migrations();

// Zero for an empty file. Throws for any other database, and for a journal from a newer release.
int checked_format(SQLite::Database& database, std::span<const char* const> known = migrations());

// Applies those that are missing, all or none. The caller holds the write lock.
void migrate(SQLite::Database& database, std::span<const char* const> known = migrations());
// The same for a private copy, which needs neither the lock nor a write-ahead log.
void migrate_copy(SQLite::Database& database, std::span<const char* const> known = migrations());

void use_write_ahead_log(SQLite::Database& database);

}  // namespace relight::store

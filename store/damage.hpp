#pragma once

#include <SQLiteCpp/SQLiteCpp.h>

#include <cstdint>
#include <filesystem>

// Finds damage before anything is written over it. Each check only reads, and throws JournalError.
namespace relight::store {

// Checking every page of a larger journal would slow each submission, so there damage is reported when it is met.
inline constexpr std::uintmax_t most_bytes_checked_at_opening = std::uintmax_t{2} << 20;

// SQLite takes a damaged log for one that a crash cut short: it drops the rest in silence, and then overwrites it.
void check_log(const std::filesystem::path& journal);

void check_pages(SQLite::Database& database);

}  // namespace relight::store

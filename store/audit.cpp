#include "store/audit.hpp"

#include <fmt/format.h>

#include "store/database.hpp"
#include "store/lock_file.hpp"
#include "store/rows.hpp"
#include "store/schema.hpp"

namespace relight::store {

Audit::Audit(const std::filesystem::path& path) : path_(path) {
  naming_journal("open", path, [&] {
    if (!std::filesystem::exists(path)) throw JournalError("there is no such file; name another with --journal");
    database_ = std::make_unique<Database>(path, SQLite::OPEN_READONLY);
    if (checked_format(database_->sql()) == 0) database_.reset();
    locks_ = std::make_unique<LockFile>(path, LockFile::Access::look);
  });
}

Audit::~Audit() = default;

std::vector<Submission> Audit::find(const Query& query) {
  if (!database_) return {};
  return naming_journal("read", path_, [&] {
    std::vector<Submission> rows = select_starts(*database_, query);
    for (Submission& row : rows) row.owner_alive = needs_owner(row) && locks_->is_alive(row.owner);
    return rows;
  });
}

std::vector<HistoryEntry> Audit::timeline(std::int64_t row) {
  return naming_journal("read", path_, [&] {
    SQLite::Statement& select =
        database_->statement("SELECT at, state, actor, reason FROM history WHERE start = ? ORDER BY revision");
    select.bind(1, row);
    std::vector<HistoryEntry> entries;
    while (select.executeStep()) {
      entries.push_back({Instant(Millis(select.getColumn(0).getInt64())), state_named(select.getColumn(1).getString()),
                         select.getColumn(2).getString(), select.getColumn(3).getString()});
    }
    return entries;
  });
}

Census Audit::census(const std::string& cluster) {
  Census census;
  if (!database_) return census;
  naming_journal("read", path_, [&] {
    SQLite::Statement& counts = database_->statement(
        "SELECT state, count(*) FROM starts WHERE ended_at IS NULL AND cluster = ? GROUP BY state");
    counts.bind(1, cluster);
    while (counts.executeStep()) census.unfinished[state_named(counts.getColumn(0).getString())] = counts.getColumn(1);
    // One that was released has been unsettled only since it began to roll back.
    SQLite::Statement& oldest =
        database_->statement(fmt::format("SELECT min(coalesce((SELECT min(at) FROM history WHERE start = number AND "
                                         "state = 'rolling_back' AND released_at IS NOT NULL), accepted_at)) "
                                         "FROM starts {} AND cluster = ?",
                                         unsettled_rows));
    oldest.bind(1, cluster);
    while (oldest.executeStep()) {
      if (!oldest.isColumnNull(0)) census.oldest_unsettled = Instant(Millis(oldest.getColumn(0).getInt64()));
    }
  });
  return census;
}

Json Audit::details(std::int64_t row) {
  return naming_journal("read", path_, [&] {
    SQLite::Statement& select = database_->statement("SELECT body FROM details WHERE start = ?");
    select.bind(1, row);
    Json details;
    while (select.executeStep()) details = Json::parse(select.getColumn(0).getString());
    return details;
  });
}

}  // namespace relight::store

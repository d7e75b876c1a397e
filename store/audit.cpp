#include "store/audit.hpp"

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
    for (Submission& row : rows) row.owner_alive = needs_owner(row.state) && locks_->is_alive(row.owner);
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

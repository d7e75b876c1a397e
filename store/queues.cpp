#include <SQLiteCpp/VariadicBind.h>

#include <limits>

#include "store/rows.hpp"

namespace relight::store {
namespace {

int count_up_to(Database& database, const Submission& row, std::int64_t place) {
  SQLite::Statement& count = database.statement(
      "SELECT count(*) FROM starts INDEXED BY starts_queued "
      "WHERE state = 'queued' AND cluster = ? AND namespace = ? AND coalesce(queue_place, number) <= ?");
  SQLite::bind(count, row.cluster, row.ns, place);
  int length = 0;
  while (count.executeStep()) length = count.getColumn(0).getInt();
  return length;
}

}  // namespace

int queue_length(Database& database, const Submission& in_its_namespace) {
  return count_up_to(database, in_its_namespace, std::numeric_limits<std::int64_t>::max());
}

int position_in_queue(Database& database, const Submission& queued, const LockFile& locks) {
  static const std::string of_commands = std::string("SELECT owner FROM starts ") + unsettled_rows +
                                         " AND state = 'queued' AND cluster = ? AND namespace = ?"
                                         " AND coalesce(queue_place, number) < ?";
  int position = count_up_to(database, queued, queued.place_in_queue());
  SQLite::Statement& ahead = database.statement(of_commands);
  SQLite::bind(ahead, queued.cluster, queued.ns, queued.place_in_queue());
  while (ahead.executeStep()) position -= locks.is_alive(ahead.getColumn(0).getInt64()) ? 0 : 1;
  return position;
}

// It hops from each name to the next.
std::vector<std::string> queued_namespaces(Database& database, const std::string& cluster) {
  std::vector<std::string> names;
  for (bool has_more = true; has_more;) {
    SQLite::Statement& next = database.statement(
        "SELECT namespace FROM starts INDEXED BY starts_queued "
        "WHERE state = 'queued' AND cluster = ? AND namespace > ? ORDER BY namespace LIMIT 1");
    SQLite::bind(next, cluster, names.empty() ? "" : names.back());
    for (has_more = false; next.executeStep(); has_more = true) names.push_back(next.getColumn(0).getString());
  }
  return names;
}

}  // namespace relight::store

#include "engine/controllers/quota/reading.hpp"

#include <algorithm>
#include <set>

namespace relight::quota {
namespace {

// A killed command blocks nobody. A killed daemon will be back, so its rows keep their places for as long as they last.
std::optional<Submission> find_first(Journal& journal, Query query, Instant on_server) {
  constexpr Millis last_chance = std::chrono::seconds(10);
  const auto will_be_admitted = [&](const Submission& row) {
    return (row.owner_alive || is_left_to_daemon(row)) && on_server < row.quota_wait->deadline + last_chance;
  };
  query.queued = true;
  for (query.limit = 1;; *query.limit *= 8) {
    std::vector<Submission> rows = journal.find(query);
    const auto found = std::ranges::find_if(rows, will_be_admitted);
    if (found != rows.end()) return std::move(*found);
    if (std::ssize(rows) < query.limit) return std::nullopt;
  }
}

}  // namespace

// The first is read first, so that any row which has left the queue ahead of it is among the admitted.
Reading read_queue(Journal& journal, const Question& question) {
  constexpr int overdue_at_once = 32;
  const Query scope{.cluster = question.cluster, .namespaces = {question.ns}, .with_plans = false};
  const auto find = [&](const auto& narrow) {
    Query query = scope;
    narrow(query);
    return journal.find(query);
  };
  Reading reading{.first = find_first(journal, scope, question.on_server)};
  reading.admitted = find([&](Query& query) { query.admitted_and_released_since = question.released_since; });
  reading.overdue = find([&](Query& query) { query.overdue_at = question.on_server, query.limit = overdue_at_once; });
  std::set<std::int64_t> to_place(question.asking.begin(), question.asking.end());
  for (const std::string& id : question.reserving) {
    for (const Submission& row : find([&](Query& query) { query.app_id = id, query.limit = 1; })) {
      if (row.executors) reading.executors_started[id] = row.executors->started;
      if (row.state == State::queued) to_place.insert(row.row);
    }
  }
  if (reading.first) to_place.erase(reading.first->row);
  for (const std::int64_t number : to_place) {
    for (const Submission& row : find([&](Query& query) { query.row = number; })) {
      if (row.state == State::queued) reading.behind.push_back({row, journal.position_in_queue(row)});
    }
  }
  return reading;
}

}  // namespace relight::quota

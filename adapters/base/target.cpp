#include "adapters/base/target.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace relight {

std::optional<NamedStart> find_start(HistoryReader& history, const Query& scope, const std::string& target) {
  std::vector<Query> queries(3, scope);
  queries[0].id = queries[1].pod_name = queries[2].app_id = target;
  if (const std::size_t colon = target.find(':'); colon != target.npos)
    queries[1] = {
        .cluster = scope.cluster, .namespaces = {target.substr(0, colon)}, .pod_name = target.substr(colon + 1)};
  for (const Query& query : queries) {
    if (query.pod_name == "" || query.app_id == "") continue;
    const std::vector<Submission> rows = history.find(query);
    if (rows.empty()) continue;
    std::set<std::string> namespaces;
    for (const Submission& row : rows) namespaces.insert(row.ns);
    require_one_namespace(namespaces, target);
    if (query.id) return NamedStart{rows.front()};
    // A later submission that was refused this name never held it.
    const auto held = std::ranges::find_if(rows, [](const Submission& row) { return row.state != State::rolled_back; });
    return NamedStart{held == rows.end() ? rows.front() : *held, true};
  }
  return std::nullopt;
}

void require_one_namespace(const std::set<std::string>& namespaces, const std::string& target) {
  if (namespaces.size() <= 1) return;
  throw BadInput(
      fmt::format("\"{}\" is in the namespaces {}; choose one with -n", target, fmt::join(namespaces, " and ")));
}

}  // namespace relight

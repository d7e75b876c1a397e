#include "engine/run/sweep.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "engine/objects.hpp"
#include "engine/retry.hpp"

namespace relight {
namespace {

// By application id. The set is empty if only ownerless objects have it.
using PodUids = std::map<std::string, std::set<std::string>>;

bool is_in_scope(const std::vector<std::string>& namespaces, const std::string& ns) {
  return namespaces.empty() || std::count(namespaces.begin(), namespaces.end(), ns) > 0;
}

// While there is a pod the newest row decides, since a late one may have been adopted under a new row.
std::vector<std::int64_t> rows_to_sweep(Journal& journal, Query query, const PodUids& pod_uids) {
  std::vector<std::int64_t> rows;
  query.with_plans = false;
  for (const auto& [app_id, uids] : pod_uids) {
    query.app_id = app_id;
    query.limit = uids.empty() ? std::nullopt : std::optional(1);
    for (const Submission& row : journal.find(query)) {
      if (is_final(row.state) && !is_foreign(row) && !uids.contains(row.pod_uid)) rows.push_back(row.row);
    }
  }
  return rows;
}

}  // namespace

NewRows read_new_rows(Journal& journal, const Query& scope, std::optional<std::int64_t> known) {
  constexpr std::int64_t rows_at_start = 100;
  const std::vector<Submission> last = journal.find({.limit = 1, .with_plans = false});
  NewRows found{last.empty() ? 0 : last.front().row};
  const Query newer{.cluster = scope.cluster,
                    .namespaces = scope.namespaces,
                    .before_row = found.newest + 1,
                    .with_plans = false,
                    .after_row = known.value_or(found.newest - rows_at_start),
                    .has_pre_resources = true};
  if (newer.after_row >= found.newest) return found;
  for (const Submission& row : journal.find(newer)) {
    if (!is_foreign(row)) found.with_pre_resources.push_back(row.row);
  }
  return found;
}

void find_sweepable(Engine& engine, const RecoveryOptions& options, Callback<Sweepable> done) {
  const auto query = [cluster = engine.cluster](Journal& journal) { return journal.used_collections(cluster); };
  engine.journal.read<std::vector<UsedCollection>>(
      query, [&engine, &options, done = std::move(done)](const Result<std::vector<UsedCollection>>& used) {
        if (!used) return done(tl::unexpected(used.error()));
        auto pod_uids = std::make_shared<PodUids>();
        std::set<std::string> paths;  // namespaces share the cluster-scoped ones
        std::vector<Reader::Listing> listings;
        for (const UsedCollection& collection : *used) {
          if (!is_in_scope(options.namespaces, collection.ns) || !paths.insert(collection.path).second) continue;
          const bool of_pods = collection.path == core_collection(collection.ns, "pods");
          const auto on_item = [pod_uids, of_pods](const Json& object) {
            if (of_pods) (*pod_uids)[label_of(object, label::app)].insert(uid_of(object));
            if (!of_pods && !has_owner(object)) pod_uids->try_emplace(label_of(object, label::app));
          };
          // A role that may not list Secrets is common, and must not make every pass fail.
          listings.push_back({collection.path, label::app, true, on_item, !of_pods});
        }
        engine.reader.list_each(std::move(listings),
                                [&engine, &options, pod_uids, done](const std::vector<std::string>& failures) {
                                  std::for_each(failures.begin(), failures.end(), options.on_warning);
                                  const Query scope{.cluster = engine.cluster, .namespaces = options.namespaces};
                                  engine.journal.read<Sweepable>(
                                      [scope, pod_uids, complete = failures.empty()](Journal& journal) {
                                        return Sweepable{rows_to_sweep(journal, scope, *pod_uids), complete};
                                      },
                                      done);
                                });
      });
}

}  // namespace relight

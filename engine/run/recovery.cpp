#include "engine/run/recovery.hpp"

#include <algorithm>

#include "engine/objects.hpp"
#include "engine/retry.hpp"

namespace relight {
namespace {

constexpr int rows_per_page = 256;
constexpr int most_driven_at_once = 32;

// The newest row decides, since a late pod may have been adopted under a new one.
std::vector<Submission> rows_to_sweep(Journal& journal, const std::string& cluster,
                                      const std::map<std::string, std::set<std::string>>& pod_uids) {
  std::vector<Submission> rows;
  for (const auto& [app_id, uids] : pod_uids) {
    std::vector<Submission> found = journal.find({.cluster = cluster, .app_id = app_id, .limit = 1});
    if (found.empty() || !is_final(found.front().state) || uids.contains(found.front().pod_uid)) continue;
    rows.push_back(std::move(found.front()));
  }
  return rows;
}

}  // namespace

void Recovery::settle_page(std::optional<std::int64_t> before_row) {
  const Query query{.cluster = engine_.cluster,
                    .namespaces = options_.namespaces,
                    .unfinished = true,
                    .before_row = before_row,
                    .limit = rows_per_page};
  engine_.journal.find(query, [this](Result<std::vector<Submission>> rows) {
    if (!rows) return done_(tl::unexpected(rows.error()));
    if (rows->empty()) return begin_sweep();
    const std::int64_t oldest = rows->back().row;
    for (Submission& row : *rows) {
      ++report_.checked;
      if (needs_owner(row.state) && row.owner_alive) {
        ++report_.with_live_owners;
      } else {
        queue_.push_back(std::move(row));
      }
    }
    drive_queue({.resume_window = options_.resume_window}, [this, oldest] { settle_page(oldest); });
  });
}

void Recovery::begin_sweep() {
  const auto query = [cluster = engine_.cluster](Journal& journal) { return journal.used_collections(cluster); };
  engine_.journal.read<std::vector<UsedCollection>>(query, [this](const Result<std::vector<UsedCollection>>& used) {
    if (!used) return done_(tl::unexpected(used.error()));
    const auto& wanted = options_.namespaces;
    std::set<std::string> paths;  // namespaces share the cluster-scoped ones
    for (const UsedCollection& collection : *used) {
      const bool in_scope = wanted.empty() || std::count(wanted.begin(), wanted.end(), collection.ns) > 0;
      if (in_scope && paths.insert(collection.path).second) collections_.push_back(collection);
    }
    list_next_collection();
  });
}

void Recovery::list_next_collection() {
  if (collections_.empty()) return choose_sweeps();
  const UsedCollection collection = std::move(collections_.front());
  collections_.pop_front();
  const bool of_pods = collection.path == core_collection(collection.ns, "pods");
  Reader::Listing listing{collection.path, label::app, true};
  listing.on_item = [this, of_pods](const Json& object) {
    if (of_pods) pod_uids_[label_of(object, label::app)].insert(uid_of(object));
    if (!of_pods && !has_owner(object)) pod_uids_.try_emplace(label_of(object, label::app));
  };
  engine_.reader.list(std::move(listing), [=, this](const Reply& reply) {
    if (!reply.ok() && !reply.is(404)) {
      options_.on_warning(describe_failure("look for leftovers in " + collection.path, reply));
      // A role that may not list Secrets is common, and must not make every pass fail.
      if (of_pods || !reply.is(403)) ++report_.unsettled;
      if (!is_refusal(reply)) collections_.clear();  // each of the rest would take as long to fail
    }
    list_next_collection();
  });
}

void Recovery::choose_sweeps() {
  auto query = [cluster = engine_.cluster, uids = std::move(pod_uids_)](Journal& journal) {
    return rows_to_sweep(journal, cluster, uids);
  };
  engine_.journal.read<std::vector<Submission>>(std::move(query), [this](Result<std::vector<Submission>> rows) {
    if (!rows) return done_(tl::unexpected(rows.error()));
    const auto& wanted = options_.namespaces;
    for (Submission& row : *rows) {
      if (wanted.empty() || std::count(wanted.begin(), wanted.end(), row.ns) > 0) queue_.push_back(std::move(row));
    }
    drive_queue({.sweep = true}, [this] { count_other_clusters(); });
  });
}

void Recovery::count_other_clusters() {
  const auto query = [cluster = engine_.cluster](Journal& journal) {
    return journal.count_unfinished_elsewhere(cluster);
  };
  engine_.journal.read<int>(query, [this](const Result<int>& count) {
    if (!count) return done_(tl::unexpected(count.error()));
    if (const auto& failure = engine_.journal.failure()) return done_(tl::unexpected(*failure));
    report_.on_other_clusters = *count;
    done_(report_);
  });
}

void Recovery::drive_queue(const Orders& orders, const std::function<void()>& when_empty) {
  if (queue_.empty() && driving_ == 0) return when_empty();
  for (; !queue_.empty() && driving_ < most_driven_at_once; queue_.pop_front()) {
    ++driving_;
    const State before = queue_.front().state;
    const std::int64_t revision = queue_.front().revision;
    engine_.runner.drive(std::move(queue_.front()), orders, {}, [=, this](const Outcome& outcome) {
      --driving_;
      if (outcome.unsettled || outcome.record.revision != revision) {
        ++(outcome.unsettled ? report_.unsettled : report_.changed);
        options_.on_outcome(before, outcome);
      }
      drive_queue(orders, when_empty);
    });
  }
}

}  // namespace relight

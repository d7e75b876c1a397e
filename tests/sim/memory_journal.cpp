#include "tests/sim/memory_journal.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace relight::sim {
namespace {

struct Tables {
  std::vector<Submission> rows;
  // By namespace and path: whether it has had pre-resources.
  std::map<std::pair<std::string, std::string>, bool> used_collections;
  std::map<std::string, spark_cluster::Transition> last_transitions;  // by UID
  std::map<std::int64_t, CountedExecutors> counted;
  std::set<OwnerId> live_owners;
  OwnerId last_owner = 0;
};

bool matches(const Query& query, const Submission& row) {
  const auto is = [](const auto& wanted, const auto& value) { return !wanted || *wanted == value; };
  if (!query.namespaces.empty() && std::ranges::count(query.namespaces, row.ns) == 0) return false;
  if ((query.queued || query.overdue_at) && row.state != State::queued) return false;
  if (query.overdue_at && row.quota_wait->deadline > *query.overdue_at) return false;
  if (const auto since = query.admitted_and_released_since;
      since && (row.state == State::queued || row.footprint().is_null() || row.released_at.value_or(*since) < *since))
    return false;
  return (!query.unsettled || needs_owner(row)) && (!query.unfinished || !row.ended_at()) && is(query.row, row.row) &&
         is(query.id, row.id) && is(query.pod_name, row.pod_name) && is(query.app_id, row.app_id) &&
         (!query.repaired_since || row.repaired_at >= query.repaired_since) &&
         (!query.before_row || row.row < *query.before_row) && row.row > query.after_row &&
         (!query.has_pre_resources || std::ranges::any_of(row.objects, &ObjectRecord::pre_resource));
}

// A world has one cluster.
class MemoryJournal : public Journal {
 public:
  explicit MemoryJournal(std::shared_ptr<Tables> tables) : tables_(std::move(tables)), self_(++tables_->last_owner) {
    tables_->live_owners.insert(self_);
  }
  ~MemoryJournal() override { tables_->live_owners.erase(self_); }

  OwnerId self() const override { return self_; }

  std::vector<CommitResult> commit(const std::vector<Record>& records) override {
    std::vector<CommitResult> results;
    results.reserve(records.size());
    for (const Record& record : records) {
      results.push_back(std::visit([this](const auto& its) { return write(its); }, record));
    }
    return results;
  }

  std::vector<Submission> find(const Query& query) override {
    std::vector<Submission> found;
    for (const Submission& row : tables_->rows) {
      if (matches(query, row)) found.push_back(as_read(row, query.with_plans));
    }
    if (!query.overdue_at && !query.admitted_and_released_since) std::reverse(found.begin(), found.end());
    if (query.queued) std::ranges::stable_sort(found, {}, &Submission::place_in_queue);
    if (query.overdue_at)
      std::ranges::stable_sort(found, {}, [](const Submission& row) { return row.quota_wait->deadline; });
    if (query.id) {
      std::stable_sort(found.begin(), found.end(),
                       [](const Submission& one, const Submission& other) { return one.attempt > other.attempt; });
    }
    if (query.limit && *query.limit < std::ssize(found)) found.resize(*query.limit);
    return found;
  }

  std::vector<Submission> changed(const std::vector<RowVersion>& seen) override {
    std::vector<Submission> found;
    for (const RowVersion& version : seen) {
      const Submission& row = tables_->rows.at(version.row - 1);
      if (row.revision != version.revision || (needs_owner(row) && !tables_->live_owners.contains(row.owner)))
        found.push_back(as_read(row, true));
    }
    return found;
  }

  std::vector<UsedCollection> used_collections(const std::string& /*cluster*/) override {
    std::vector<UsedCollection> used;
    for (const auto& [place, has_pre_resources] : tables_->used_collections)
      used.push_back({place.first, place.second, has_pre_resources});
    return used;
  }

  std::vector<std::string> queued_namespaces(const std::string& /*cluster*/) override {
    std::set<std::string> names;
    for (const Submission& row : tables_->rows) {
      if (row.state == State::queued) names.insert(row.ns);
    }
    return {names.begin(), names.end()};
  }

  int position_in_queue(const Submission& queued) override {
    const auto is_ahead = [&](const Submission& row) {
      return row.place_in_queue() < queued.place_in_queue() && (row.owner_alive || is_left_to_daemon(row));
    };
    return 1 + static_cast<int>(std::ranges::count_if(find({.namespaces = {queued.ns}, .queued = true}), is_ahead));
  }

  CountedExecutors counted_executors(std::int64_t row) override { return tables_->counted[row]; }
  int count_unfinished_elsewhere(const std::string& /*cluster*/) override { return 0; }
  std::vector<spark_cluster::Transition> undeleted_spark_clusters(const std::string& /*cluster*/) override {
    std::vector<spark_cluster::Transition> found;
    for (const auto& [uid, last] : tables_->last_transitions) {
      if (last.verdict.phase != spark_cluster::Phase::resource_released)
        found.push_back({last.ns, last.name, last.uid, last.generation});
    }
    return found;
  }

  RetentionPass remove_old_history(RetentionPass /*pass*/) override { return {.is_over = true}; }
  bool truncate_log() override { return true; }

 private:
  Submission as_read(Submission row, bool with_plan) const {
    row.owner_alive = (needs_owner(row) || row.state == State::queued) && tables_->live_owners.contains(row.owner);
    if (!with_plan && row.plan()) row.state.as<Unreleased>().plan.reset();
    return row;
  }

  std::vector<Submission> rows_of_id(const Submission& row) { return find({.namespaces = {row.ns}, .id = row.id}); }

  CommitResult write(const Change& change) { return change.submission.row ? update(change) : insert(change); }

  CommitResult write(const ExecutorReport& report) {
    Submission& row = tables_->rows.at(report.row - 1);
    if (is_final(row.state)) return {};
    row.executors = std::make_shared<const Executors>(report.executors);
    tables_->counted[report.row] = report.counted;
    return {};
  }

  CommitResult write(const spark_cluster::Transition& transition) {
    spark_cluster::Transition& last = tables_->last_transitions[transition.uid];
    if (!is_outdated(transition, last)) last = transition;
    return {};
  }

  CommitResult insert(const Change& change) {
    const auto latest = rows_of_id(change.submission);
    if (change.follows != (latest.empty() ? RowVersion{} : RowVersion{latest[0].row, latest[0].revision}))
      return {CommitResult::Kind::conflict};
    if (records_a_foreign_pod(change) &&
        std::ranges::count(latest, change.submission.pod_uid, &Submission::pod_uid) > 0)
      return {CommitResult::Kind::conflict};
    Submission row = as_read(next_revision(change), true);
    const auto forbids_gate = [&](const Submission& other) {
      return other.gate_failed && other.ns == row.ns && other.accepted_at > row.accepted_at - gate_failure_memory;
    };
    if (is_unreleased(row.state) && !row.state.as<Unreleased>().insists_on_gate &&
        std::ranges::any_of(tables_->rows, forbids_gate))
      row.state.as<Unreleased>().may_gate = false;
    row.row = std::ssize(tables_->rows) + 1;
    tables_->rows.push_back(row);
    note_collections(row);
    return {CommitResult::Kind::applied, std::move(row)};
  }

  CommitResult update(const Change& change) {
    Submission& stored = tables_->rows.at(change.submission.row - 1);
    if (cancels_an_ended_row(change) && rows_of_id(stored).front().row != stored.row) {
      return {CommitResult::Kind::superseded, as_read(stored, true)};
    }
    if (stored.revision != change.submission.revision) return {CommitResult::Kind::conflict, as_read(stored, true)};
    Submission row = next_revision(change);
    const Submission old = std::exchange(stored, row);
    const CurrentState& before = old.state;
    if (!is_final(row.state)) stored.executors = old.executors;
    if (is_unreleased(row.state) && !change.rewrites) stored.state.as<Unreleased>().plan = before.as<Unreleased>().plan;
    if (change.rewrites) note_collections(row);
    return {CommitResult::Kind::applied, std::move(row)};
  }

  void note_collections(const Submission& row) {
    if (is_foreign(row)) return;
    tables_->used_collections.try_emplace({row.ns, core_collection(row.ns, "pods")}, false);
    for (const ObjectRecord& object : row.objects)
      tables_->used_collections[{row.ns, object.collection}] |= object.pre_resource;
  }

  std::shared_ptr<Tables> tables_;
  OwnerId self_;
};

}  // namespace

Disk memory_disk() {
  return [tables = std::make_shared<Tables>()] { return std::make_unique<MemoryJournal>(tables); };
}

}  // namespace relight::sim

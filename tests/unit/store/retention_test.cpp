#include <SQLiteCpp/SQLiteCpp.h>

#include "store/rows.hpp"
#include "tests/unit/store/past.hpp"

namespace relight::store {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

struct Retention : Past {
  // Returns how many steps it took.
  int remove_before(Instant cutoff, const std::vector<std::string>& namespaces = {}) const {
    RetentionPass pass{"here", namespaces, cutoff};
    int steps = 0;
    while (!(pass = journal->remove_old_history(pass)).is_over) ++steps;
    return steps;
  }

  int count(const std::string& table) const {
    return SQLite::Database(path.string()).execAndGet("SELECT count(*) FROM " + table);
  }
};

TEST_F(Retention, OnlyWhatEndedLongAgoInItsScopeGoes) {
  for (std::size_t state = 0; state < state_names.size(); ++state)
    add(draft(std::string(state_names.at(state)), static_cast<State>(state)));
  move(add(draft("ended-late")), State::succeeded, noon + 2h);
  move(add(draft("swept-late", State::rolled_back)), State::rolled_back, noon + 2h);
  Submission elsewhere = draft("other-cluster", State::failed);
  elsewhere.cluster = "there";
  add(elsewhere);
  elsewhere = draft("other-namespace", State::failed);
  elsewhere.ns = "web";
  add(elsewhere);

  remove_before(noon + 1h, {"etl"});
  EXPECT_THAT(ids(), ElementsAre("other-namespace", "other-cluster", "swept-late", "ended-late", "rolling_back",
                                 "running", "released", "provisioned", "created", "accepted", "queued"));
}

TEST_F(Retention, ItGoesInSmallStepsAndLeavesNoDetail) {
  std::vector<Record> changes;
  for (int number = 0; number <= 2 * rows_removed_at_once; ++number) {
    Submission row = draft(std::to_string(number), State::succeeded);
    row.labels = {{"team", "data"}};
    changes.emplace_back(Change{.submission = row, .entry = {noon}, .details = {{"image", "spark"}}});
  }
  journal->commit(changes);
  EXPECT_EQ(remove_before(noon + 1ms), 3);
  for (const char* table : {"starts", "history", "details", "labels"}) EXPECT_EQ(count(table), 0) << table;
}

TEST_F(Retention, AStepLooksAtOnlySoManyRowsThatStay) {
  std::vector<Record> changes(2500);
  for (std::size_t at = 0; at < changes.size(); ++at)
    changes[at] = Change{draft(std::to_string(at), State::succeeded), {noon}};
  journal->commit(changes);
  EXPECT_EQ(remove_before(noon + 1h, {"another"}), 2);
  EXPECT_EQ(count("starts"), 2500);
}

TEST_F(Retention, TheLatestAttemptOfAnIdIsStillKnown) {
  Submission second = draft("nightly", State::failed);
  second.attempt = 2;
  second.state.as<Ended>().exit_code = 7;
  second = add(second);
  add(draft("nightly", State::failed, noon + 2h));  // the first attempt's pod, found later
  remove_before(noon + 1h);

  const Submission latest =
      journal->find({.cluster = "here", .namespaces = {"etl"}, .id = "nightly", .limit = 1}).at(0);
  EXPECT_EQ(std::tuple(latest.attempt, State(latest.state), latest.exit_code(), latest.job_digest),
            std::tuple(2, State::failed, second.exit_code(), second.job_digest));
  EXPECT_EQ(journal->find({.pod_name = second.pod_name, .app_id = second.app_id}).size(), 2);
  EXPECT_EQ(journal->commit({Change{draft("nightly")}}).front().kind, CommitResult::Kind::conflict);
}

TEST_F(Retention, ARowThatGoesWhileItIsWorkedOnComesBack) {
  const Submission row = add(draft("late", State::rolled_back));
  remove_before(noon + 1h);
  move(row, State::rolling_back, noon + 2h);
  EXPECT_EQ(journal->find({.unsettled = true}).at(0).row, row.row);
  EXPECT_EQ(journal->find({.id = "late"}).size(), 1);
}

TEST_F(Retention, ALiveSparkClusterKeepsItsLastTransition) {
  SQLite::Database(path.string(), SQLite::OPEN_READWRITE).exec(R"(
    INSERT INTO cluster_transitions (cluster, namespace, name, uid, generation, at, state, reason, actor)
    SELECT 'here', 'etl', 'c', column1, 1, 5, column2, '', ''
    FROM (VALUES ('live', 'Submitted'), ('live', 'RunningHealthy'), ('gone', 'Submitted'), ('gone', 'ResourceReleased')))");
  remove_before(noon);
  EXPECT_EQ(count("cluster_transitions"), 1);
  EXPECT_EQ(count("cluster_transitions WHERE state = 'RunningHealthy'"), 1);
}

}  // namespace
}  // namespace relight::store

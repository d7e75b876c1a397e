#include "store/retention.hpp"

#include <SQLiteCpp/SQLiteCpp.h>

#include "tests/unit/store/past.hpp"

namespace relight::store {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

struct Retaining : Past {
  // Returns how many steps it took.
  int remove_before(Instant cutoff, const std::vector<std::string>& namespaces = {}) const {
    Retention retention(path);
    Retention::Pass pass{"here", namespaces, cutoff};
    int steps = 0;
    while (retention.step(pass)) ++steps;
    return steps;
  }

  int count(const std::string& table) const {
    return SQLite::Database(path.string()).execAndGet("SELECT count(*) FROM " + table);
  }
};

TEST_F(Retaining, OnlyWhatEndedLongAgoInItsScopeGoes) {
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
                                 "running", "released", "provisioned", "created", "accepted"));
}

TEST_F(Retaining, ItGoesInSmallStepsAndLeavesNoDetail) {
  std::vector<Change> changes;
  for (int number = 0; number <= 2 * Retention::rows_per_step; ++number) {
    Submission row = draft(std::to_string(number), State::succeeded);
    row.labels = {{"team", "data"}};
    changes.push_back({.submission = row, .entry = {noon}, .details = {{"image", "spark"}}});
  }
  journal->commit(changes);
  EXPECT_EQ(remove_before(noon + 1ms), 3);
  for (const char* table : {"starts", "history", "details", "labels"}) EXPECT_EQ(count(table), 0) << table;
}

TEST_F(Retaining, TheLatestAttemptOfAnIdIsStillKnown) {
  Submission second = draft("nightly", State::failed);
  second.attempt = 2;
  second.exit_code = 7;
  second = add(second);
  add(draft("nightly", State::failed, noon + 2h));  // the first attempt's pod, found later
  remove_before(noon + 1h);

  const Submission latest =
      journal->find({.cluster = "here", .namespaces = {"etl"}, .id = "nightly", .limit = 1}).at(0);
  EXPECT_EQ(std::tie(latest.attempt, latest.state, latest.exit_code, latest.job_digest),
            std::tie(second.attempt, second.state, second.exit_code, second.job_digest));
  EXPECT_EQ(journal->find({.pod_name = second.pod_name, .app_id = second.app_id}).size(), 2);
  EXPECT_EQ(journal->commit({{draft("nightly")}}).front().kind, CommitResult::Kind::conflict);
}

TEST_F(Retaining, ARowThatGoesWhileItIsWorkedOnComesBack) {
  const Submission row = add(draft("late", State::rolled_back));
  remove_before(noon + 1h);
  move(row, State::rolling_back, noon + 2h);
  EXPECT_EQ(journal->find({.unsettled = true}).at(0).row, row.row);
  EXPECT_EQ(journal->find({.id = "late"}).size(), 1);
}

TEST_F(Retaining, ALiveSparkClusterKeepsItsLastTransition) {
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

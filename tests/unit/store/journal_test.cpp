#include <SQLiteCpp/SQLiteCpp.h>
#include <gmock/gmock.h>

#include <array>
#include <fstream>
#include <sstream>

#include "store/audit.hpp"
#include "store/plan_format.hpp"
#include "store/schema.hpp"
#include "store/sqlite_journal.hpp"
#include "tests/unit/store/past.hpp"
#include "tests/unit/support/temp_dir.hpp"

namespace relight::store {
namespace {

using namespace std::chrono_literals;
using Kind = CommitResult::Kind;

auto fails_with(const std::string& words) { return testing::ThrowsMessage<JournalError>(testing::HasSubstr(words)); }

std::string bytes_of(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

struct JournalTest : testing::Test {
  TempDir dir;
  std::filesystem::path path = dir.path() / "state" / "journal.db";
  std::unique_ptr<Journal> journal = open_journal(path);

  Submission new_start(const std::string& id = "it's \"nightly\"; --") const {
    Plan plan{.app_id = "app-1", .latch = {"/configmaps", {{"data", "the-secret-value"}}}};
    Submission row{.cluster = "here",
                   .ns = "etl",
                   .id = id,
                   .start_timeout = 90s,
                   .objects = {{"Secret", "/secrets", "s", true}},
                   .owner = journal->self()};
    row.state.as<Unreleased>().plan = std::make_shared<const Plan>(plan);
    return row;
  }

  CommitResult commit(const Submission& submission, RowVersion follows = {}) const {
    return journal->commit({Change{submission, {Instant(5s), submission.state, "ada", "why"}, follows}}).front();
  }

  SQLite::Database raw() const { return {path.string(), SQLite::OPEN_READWRITE}; }
};

TEST_F(JournalTest, ARowAndItsPlanComeBackWhole) {
  commit(new_start());
  const Submission row = open_journal(path)->find({.id = new_start().id}).at(0);
  EXPECT_EQ(row.start_timeout, 90s);
  EXPECT_EQ(row.exit_code(), std::nullopt);
  EXPECT_TRUE(row.objects.at(0).pre_resource);
  EXPECT_EQ(row.plan()->latch.body["data"], "the-secret-value");
}

TEST(PlanFormat, EveryPartIsWrittenAsItIsRead) {
  const std::string text = R"({"app_id": "a\"{}", "driver_container": "d", "pre_resources": [], "secrets": ["s"],
      "executor_claims": ["c"],
      "latch": {"body": {"data": {"metadata": "{"}, "metadata": {"name": "l"}}, "collection": "/l", "may_exist": false},
      "owned": [{"body": {"metadata": {}, "n": 1}, "collection": "/o", "may_exist": true},
                {"body": {"metadata": {"name": "m"}}, "collection": "\\", "may_exist": false}],
      "pod": {"body": {"metadata": {"é": "\n"}}, "collection": "/p", "may_exist": false}})";
  EXPECT_EQ(Json::parse(encode_plan(decode_plan(plan_format, text))), Json::parse(text));
}

TEST_F(JournalTest, RowsWithPreResourcesAreFoundAfterAGivenOne) {
  const std::int64_t first = commit(new_start("first")).stored.row;
  Submission lookalike = new_start("lookalike");
  lookalike.objects = {{"Secret", "/secrets", R"("pre_resource":true)", false}};
  commit(lookalike);
  commit(new_start("last"));
  EXPECT_EQ(journal->find({.after_row = first}).size(), 2);
  EXPECT_THAT(journal->find({.after_row = first, .has_pre_resources = true}),
              testing::ElementsAre(testing::Field(&Submission::id, "last")));
}

TEST_F(JournalTest, AnUpdateKeepsWhatSeldomChanges) {
  const auto stored_after = [&](const auto& edit) {
    Submission row = journal->find({}).at(0);
    edit(row);
    EXPECT_EQ(commit(row).kind, Kind::applied);
    return journal->find({}).at(0);
  };
  commit(new_start());
  EXPECT_EQ(stored_after([](Submission& row) { row.repaired_at = Instant(7s); }).repaired_at, Instant(7s));
  EXPECT_EQ(stored_after([](Submission& row) { row.repaired_at.reset(); }).repaired_at, std::nullopt);
  journal = open_journal(path);
  const Submission taken = stored_after([&](Submission& row) { row.owner = journal->self(); });
  EXPECT_EQ(taken.owner, journal->self());
  EXPECT_TRUE(taken.recovered);
  EXPECT_TRUE(stored_after([](Submission& row) { row.state.enter(State::failed); }).ended_at());
}

TEST_F(JournalTest, OnlyItsUserCanReadIt) {
  commit(new_start());
  open_journal(dir.write("state/touched.db", ""));
  for (const auto& file : std::filesystem::directory_iterator(path.parent_path())) {
    EXPECT_EQ(static_cast<int>(file.status().permissions()), 0600) << file.path();
  }
}

TEST_F(JournalTest, OfTwoRacingInsertsOneIsAdmitted) {
  const auto results = journal->commit({Change{new_start()}, Change{new_start()}, Change{new_start("other")}});
  EXPECT_EQ(results[0].kind, Kind::applied);
  EXPECT_EQ(results[1].kind, Kind::conflict);
  EXPECT_EQ(results[2].kind, Kind::applied);
  EXPECT_EQ(commit(new_start(), {results[0].stored.row, results[0].stored.revision}).kind, Kind::applied);
}

TEST_F(JournalTest, AForeignPodOfAnEarlierAttemptIsRecordedOnce) {
  Submission later = new_start();
  later.attempt = 2;
  later = commit(later).stored;
  Submission seen = new_start();
  seen.origin = foreign_origin;
  seen.pod_uid = "uid-1";
  EXPECT_EQ(commit(seen, {later.row, later.revision}).kind, Kind::applied);
  EXPECT_EQ(commit(seen, {later.row, later.revision}).kind, Kind::conflict);
}

TEST_F(JournalTest, AStaleUpdateGetsThePresentRowAndLeavesNoHistory) {
  Submission stale = commit(new_start()).stored;
  Submission cancelled = stale;
  cancelled.cancelled_by = "grace";
  commit(cancelled);
  stale.state.enter(State::provisioned);
  const CommitResult result = commit(stale);
  EXPECT_EQ(result.kind, Kind::conflict);
  EXPECT_EQ(result.stored.cancelled_by, "grace");
  EXPECT_EQ(timeline_of(path, stale.row).size(), 2);
}

TEST_F(JournalTest, AnOwnerLivesExactlyAsLongAsItsJournalIsOpen) {
  const Submission row = commit(new_start()).stored;
  const auto other = open_journal(path);
  EXPECT_TRUE(other->find({}).at(0).owner_alive);
  EXPECT_THAT(other->changed({{row.row, row.revision}}), testing::IsEmpty());
  journal.reset();
  EXPECT_FALSE(other->changed({{row.row, row.revision}}).at(0).owner_alive);
}

TEST_F(JournalTest, NothingFollowsASparkClustersDeletion) {
  const auto append = [this](spark_cluster::Phase phase) {
    journal->commit({spark_cluster::Transition{.uid = "u", .verdict = {phase}, .cluster = "here"}});
    return journal->undeleted_spark_clusters("here").size();
  };
  EXPECT_EQ(append(spark_cluster::Phase::submitted), 1);
  EXPECT_EQ(append(spark_cluster::Phase::resource_released), 0);
  EXPECT_EQ(append(spark_cluster::Phase::running_healthy), 0);
}

TEST_F(JournalTest, AnOlderGenerationDoesNotFollowANewer) {
  for (const int generation : {3, 2})
    journal->commit({spark_cluster::Transition{.uid = "u", .generation = generation, .cluster = "here"}});
  EXPECT_EQ(journal->undeleted_spark_clusters("here").at(0).generation, 3);
}

TEST_F(JournalTest, TheReleaseErasesThePlanFromEveryFile) {
  Submission row = commit(new_start()).stored;
  ASSERT_TRUE(journal->truncate_log());
  ASSERT_THAT(bytes_of(path), testing::HasSubstr("the-secret-value"));
  row.state.enter(State::released);
  commit(row);
  journal.reset();
  for (const auto& file : std::filesystem::directory_iterator(path.parent_path())) {
    EXPECT_EQ(bytes_of(file.path()).find("the-secret-value"), std::string::npos) << file.path();
  }
}

TEST_F(JournalTest, UnsettledRowsAreThoseThatNeedAnOwner) {
  int needing = 0;
  for (const char* origin : {"cli", foreign_origin}) {
    for (std::size_t state = 0; state < state_names.size(); ++state) {
      Submission row = new_start(origin + std::to_string(state));
      row.origin = origin;
      row.state.enter(static_cast<State>(state));
      if (is_foreign(row) && row.state == State::queued) continue;  // only Relight's own are
      needing += needs_owner(commit(row).stored) ? 1 : 0;
    }
  }
  const auto rows = journal->find({.unsettled = true});
  EXPECT_EQ(rows.size(), needing);
  EXPECT_THAT(rows, testing::Each(testing::Truly(needs_owner)));
  EXPECT_EQ(journal->find({.unfinished = true}).size(), 13);
  EXPECT_EQ(journal->count_unfinished_elsewhere("there"), 13);
  EXPECT_EQ(Audit(path, "here").census().unfinished.at(State::running), 2);
}

TEST_F(JournalTest, HistoryCannotBeEdited) {
  commit(new_start());
  EXPECT_THROW(raw().exec("UPDATE history SET actor = 'x'"), SQLite::Exception);
  EXPECT_THROW(raw().exec("DELETE FROM history"), SQLite::Exception);
}

TEST_F(JournalTest, ANewerFormatStopsAnOpenWriterAndIsRefusedUnchanged) {
  raw().exec("PRAGMA user_version = 999");
  EXPECT_THAT([&] { commit(new_start()); }, fails_with("newer release"));
  journal.reset();
  const std::string before = bytes_of(path);
  EXPECT_THAT([&] { open_journal(path); }, fails_with("journal.db: it has format 999"));
  EXPECT_THAT([&] { Audit{path}; }, fails_with("newer release"));
  EXPECT_EQ(bytes_of(path), before);
}

TEST(Opening, WhatIsNoJournalIsRefusedWithNothingBesideIt) {
  const TempDir dir;
  SQLite::Database((dir.path() / "other.db").string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE)
      .exec("CREATE TABLE t (a)");
  dir.write("notes.txt", std::string(5000, 'x'));
  dir.write("short.txt", "x");
  for (const char* name : {"other.db", "notes.txt", "short.txt"}) {
    const std::string before = bytes_of(dir.path() / name);
    EXPECT_THAT([&] { open_journal(dir.path() / name); }, fails_with(name));
    EXPECT_EQ(bytes_of(dir.path() / name), before);
  }
  EXPECT_THAT([&] { Audit{dir.path() / "absent.db"}; }, fails_with("absent.db"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(dir.path()), {}), 3);
}

TEST(Migrating, OnlyMissingStepsRunAndAFailedOneUndoesTheRest) {
  const TempDir dir;
  SQLite::Database database((dir.path() / "j.db").string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
  const std::array<const char*, 3> steps{"CREATE TABLE a (x); INSERT INTO a VALUES (7)", "CREATE TABLE b (x)",
                                         "NOT SQL"};
  migrate(database, std::span(steps).first(1));
  EXPECT_THROW(migrate(database, steps), SQLite::Exception);
  EXPECT_FALSE(database.tableExists("b"));
  migrate(database, std::span(steps).first(2));
  EXPECT_EQ(checked_format(database, steps), 2);
  EXPECT_EQ(database.execAndGet("SELECT sum(x) FROM a").getInt(), 7);
}

}  // namespace
}  // namespace relight::store

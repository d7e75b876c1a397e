#include "store/backup.hpp"

#include <SQLiteCpp/SQLiteCpp.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <iterator>
#include <thread>

#include "tests/unit/store/past.hpp"

namespace relight::store {
namespace {

using testing::HasSubstr;

struct Backup : Past {
  TempDir elsewhere;
  std::filesystem::path copy = elsewhere.path() / "copy.db";

  std::string bytes() const {
    std::ifstream file(copy, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }
  static auto fails_saying(const std::string& words) { return testing::ThrowsMessage<JournalError>(HasSubstr(words)); }
};

TEST_F(Backup, ItIsOnePrivateFileWithNoPlanWhichReadingLeavesAlone) {
  Submission row = draft("nightly");
  row.state.as<Unreleased>().plan = std::make_shared<const Plan>(
      Plan{.latch = {"/configmaps", {{"data", std::string(9000, 'x') + "the-secret-value"}}}});
  add(row);
  back_up(path, copy, noon);

  const std::string before = bytes();
  EXPECT_EQ(before.find("the-secret-value"), std::string::npos);
  EXPECT_EQ(Audit(copy).find({}).at(0).state, State::accepted);
  EXPECT_EQ(bytes(), before);
  EXPECT_EQ(static_cast<int>(std::filesystem::status(copy).permissions()), 0600);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(elsewhere.path()), {}), 1);
  EXPECT_TRUE(journal->find({}).at(0).plan());
}

TEST_F(Backup, ItLeavesNothingWhenItIsKilled) {
  for (int number = 0; number < 20; ++number) add(draft(std::to_string(number)), {{"image", std::string(9000, 'x')}});
  journal.reset();
  const auto die_halfway = [&] {
    const rlimit no_core{0, 0};
    const rlimit halfway{100'000, 100'000};
    setrlimit(RLIMIT_CORE, &no_core);
    setrlimit(RLIMIT_FSIZE, &halfway);
    std::signal(SIGXFSZ, SIG_DFL);
    back_up(path, copy, noon);
  };
  EXPECT_EXIT(die_halfway(), testing::KilledBySignal(SIGXFSZ), "");
  EXPECT_TRUE(std::filesystem::is_empty(elsewhere.path()));
}

TEST_F(Backup, ItHasTheWholeSchemaAndUsesNoNumberAgain) {
  Submission row = draft("nightly");
  row.labels = {{"team", "data"}};
  add(row);
  SQLite::Database(path.string(), SQLite::OPEN_READWRITE).exec("UPDATE sqlite_sequence SET seq = 41");
  back_up(path, copy, noon);
  const char* schema = "SELECT group_concat(sql) FROM (SELECT sql FROM sqlite_schema ORDER BY name)";
  EXPECT_EQ(SQLite::Database(copy.string()).execAndGet(schema).getString(),
            SQLite::Database(path.string()).execAndGet(schema).getString());
  path = copy;
  journal = open_journal(path);
  EXPECT_THAT(ids({.labels = {{"team", "data"}}}), testing::ElementsAre("nightly"));
  EXPECT_EQ(add(draft("next")).row, 42);
}

TEST_F(Backup, ARestoredOneTrustsNeitherItsUnreleasedRowsNorItsRollbacks) {
  for (std::size_t state = 0; state < state_names.size(); ++state)
    add(draft(std::string(state_names.at(state)), static_cast<State>(state)));
  back_up(path, copy, noon);
  path = copy;
  journal = open_journal(path);

  for (const Submission& row : journal->find({})) {
    SCOPED_TRACE(row.id);
    EXPECT_EQ(row.may_have_restarted, row.id.starts_with("roll"));
    if (row.id != "queued" && row.id != "accepted" && row.id != "created" && row.id != "provisioned") {
      EXPECT_EQ(name_of(row.state), row.id);
      continue;
    }
    EXPECT_TRUE(row.state.will_end_as(State::lost) && !row.owner_alive);
    EXPECT_THAT(timeline_of(path, row.row).back().reason, HasSubstr("backup of 2024-10-04T12:00:00Z"));
  }
  add(draft("new"));
  EXPECT_EQ(open_journal(path)->find({.id = "new"}).at(0).state, State::accepted) << "it is restored only once";
  EXPECT_EQ(SQLite::Database(path.string()).execAndGet("PRAGMA journal_mode").getString(), "wal");
}

TEST_F(Backup, ItIsWholeWhileAWriterGoesOn) {
  std::atomic<int> written = 0;
  const std::jthread writer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      journal->commit({Change{draft("a" + std::to_string(written))}, Change{draft("b" + std::to_string(written))}});
      ++written;
      written.notify_one();
    }
  });
  for (int round = 0; round < 5; ++round) {
    written.wait(written);
    const int at_least = written;
    std::filesystem::remove(copy);
    back_up(path, copy, noon);
    SQLite::Database database(copy.string());
    const int rows = database.execAndGet("SELECT count(*) FROM submissions");
    EXPECT_EQ(database.execAndGet("PRAGMA integrity_check").getString(), "ok");
    EXPECT_EQ(database.execAndGet("SELECT count(*) FROM events").getInt(), rows);
    EXPECT_EQ(rows % 2, 0);
    EXPECT_GE(rows, 2 * at_least);
  }
}

TEST_F(Backup, ItReplacesNothingAndLeavesNothingWhenItFails) {
  EXPECT_THAT([&] { back_up(path, path, noon); }, fails_saying("it exists"));
  EXPECT_THAT([&] { back_up(path, copy / "deeper.db", noon); }, fails_saying("deeper.db: No such file"));
  EXPECT_THAT([&] { back_up(dir.path() / "absent.db", copy, noon); }, fails_saying("absent.db"));
  EXPECT_TRUE(std::filesystem::is_empty(elsewhere.path()));
}

TEST_F(Backup, TheLogOfTheJournalThatItReplacedIsNotAppliedToIt) {
  back_up(path, copy, noon);
  add(draft("later"));
  std::filesystem::copy_file(path.string() + "-wal", copy.string() + "-wal");
  const std::string before = bytes();
  EXPECT_THAT([&] { open_journal(copy); }, fails_saying("copy.db-wal is left from the journal"));
  EXPECT_EQ(bytes(), before);
}

}  // namespace
}  // namespace relight::store

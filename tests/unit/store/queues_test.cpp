#include <SQLiteCpp/SQLiteCpp.h>

#include "tests/unit/store/past.hpp"

namespace relight::store {
namespace {

struct Queues : Past {
  Change joining(const std::string& id, const std::string& ns, State state = State::queued) const {
    Submission row = draft(id, state);
    row.ns = ns;
    row.origin = api_origin;
    row.owner = 0;
    row.quota_wait = {noon + std::chrono::hours(1)};
    return {row, {noon, state, row.actor, ""}};
  }
};

TEST_F(Queues, EachNamespaceHasItsOwnOrderAndBound) {
  std::vector<Record> changes;
  changes.reserve(longest_queue);
  for (int number = 0; number < longest_queue; ++number)
    changes.emplace_back(joining(std::to_string(number), "etl", State::accepted));
  const std::vector<CommitResult> joined = journal->commit(changes);
  SQLite::Database(path.string(), SQLite::OPEN_READWRITE).exec("UPDATE starts SET state = 'queued'");  // uncounted
  EXPECT_EQ(journal->position_in_queue(joined.back().stored), longest_queue);
  EXPECT_EQ(journal->commit({joining("one-more", "etl")}).front().kind, CommitResult::Kind::queue_full);
  EXPECT_EQ(journal->position_in_queue(applied(joining("one-more", "web"))), 1);
  EXPECT_THAT(journal->queued_namespaces("here"), testing::ElementsAre("etl", "web"));

  move(joined.front().stored, State::accepted);
  EXPECT_EQ(journal->position_in_queue(joined.at(1).stored), 1);
  EXPECT_EQ(journal->position_in_queue(applied(joining("one-more", "etl"))), longest_queue);
}

}  // namespace
}  // namespace relight::store

// Replays what a real kubelet wrote. tests/node/test_outcomes.py has the scenarios, and records them.
#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "engine/submission/executor_tally.hpp"
#include "relight/diagnosis.hpp"
#include "tests/unit/engine/scenario.hpp"

namespace relight {
namespace {

constexpr const char* sparks_driver = "spark-kubernetes-driver";

std::filesystem::path recordings() { return std::filesystem::path(RELIGHT_FIXTURES) / "kubelet"; }

struct Recorded {
  explicit Recorded(const std::string& name) {
    std::ifstream file(recordings() / (name + ".jsonl"));
    file >> warnings;
    for (std::string line; std::getline(file >> std::ws, line);) changes.push_back(Json::parse(line));
  }
  const Json& last_copy() const { return changes.back()["object"]; }

  Json warnings;              // a list of Events
  std::vector<Json> changes;  // as a watch has them
};

Scenario waiter() {
  Submission released = submission_in(State::released);
  released.driver_container = sparks_driver;
  return Scenario(released, {.wait = true});
}

Submission row_after(const Recorded& recorded) {
  Scenario run = waiter();
  for (const Json& change : recorded.changes) {
    if (run.see_pod(change["object"], change["type"] == "DELETED") == Lines{"GET events"})
      run.reply("GET events", answer(200, recorded.warnings));
  }
  return run.machine.record();
}

// "failed 3 application_error"
std::string verdict_after(const Recorded& recorded) {
  const Submission row = row_after(recorded);
  std::string verdict(name_of(row.state));
  if (const auto code = row.exit_code()) verdict += fmt::format(" {}", *code);
  const bool has_cause = row.state == State::failed || row.state == State::lost;
  return has_cause ? fmt::format("{} {}", verdict, diagnose(row.state, row.cause.code).cause) : verdict;
}

struct Verdicts {
  std::string watched;
  std::string by_last_copy = watched;
};

TEST(RealKubelet, EachEndIsJudgedRightByAWatcherAndByItsLastCopyAlone) {
  const std::map<std::string, Verdicts> expected{
      {"deleted", {"failed 0 deleted", "lost 0 deleted"}},
      {"deleted_and_held_by_a_finalizer", {"failed 0 deleted", "lost 0 deleted"}},
      {"deleted_before_its_start", {"failed deleted"}},
      {"deleted_in_its_init_container", {"failed deleted"}},
      {"drained", {"failed 0 evicted", "lost 0 evicted"}},  // it exited in the second of its eviction
      {"ended_while_the_kubelet_was_down", {"succeeded 0"}},
      {"error", {"failed 3 application_error"}},
      {"evicted_after_a_success", {"succeeded 0"}},
      {"evicted_at_its_storage_limit", {"failed evicted"}},
      {"evicted_at_its_storage_limit_and_called_a_success", {"failed 0 evicted"}},
      {"evicted_by_a_node_that_is_short_of_memory", {"failed 0 evicted"}},
      {"failed_init_container", {"failed init_failed"}},
      {"init_container_out_of_memory", {"failed init_failed"}},
      {"kubelet_restarted", {"succeeded 0"}},
      {"missing_command", {"failed 128 invalid"}},
      {"missing_image", {"released"}},
      {"native_sidecar", {"succeeded 0"}},
      {"native_sidecar_of_a_failed_driver", {"failed 3 application_error"}},
      {"node_rebooted", {"failed 255 node_lost"}},
      {"out_of_memory", {"failed 137 out_of_memory"}},
      {"past_its_deadline", {"failed 0 interrupted"}},
      {"past_its_deadline_after_a_success", {"succeeded 0"}},
      {"past_its_deadline_before_its_start", {"failed interrupted"}},
      {"refused_by_a_restarted_kubelet", {"failed 0 evicted"}},
      {"sidecar_that_fails", {"succeeded 0"}},
      {"sidecar_that_stays", {"succeeded 0"}},
      {"success", {"succeeded 0"}}};
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(recordings()), {}), std::ssize(expected));
  for (const auto& [recording, verdicts] : expected) {
    Recorded recorded(recording);
    EXPECT_EQ(verdict_after(recorded), verdicts.watched) << recording;
    recorded.changes.erase(recorded.changes.begin(), recorded.changes.end() - 1);
    EXPECT_EQ(verdict_after(recorded), verdicts.by_last_copy) << recording;
  }
}

TEST(RealKubelet, AnImageThatCannotBePulledIsWhyADriverWaits) {
  EXPECT_EQ(view_driver(Recorded("missing_image").last_copy(), sparks_driver).why_pending.value().code,
            Cause::Code::image_pull);
}

TEST(RealKubelet, ADriverThatWasDeletedBeforeItsStartIsNotSaidToHaveExited) {
  for (const char* recording : {"deleted_before_its_start", "deleted_in_its_init_container"}) {
    EXPECT_FALSE(view_driver(Recorded(recording).last_copy(), sparks_driver).started) << recording;
    EXPECT_EQ(row_after(Recorded(recording)).cause.message, "the pod failed: it was deleted (on node localhost)");
  }
}

TEST(RealKubelet, AnEvictedDriverHasRunThoughItsPodSaysThatItIsBeingCreated) {
  EXPECT_TRUE(view_driver(Recorded("evicted_at_its_storage_limit").last_copy(), sparks_driver).started);
}

TEST(RealKubelet, AnEvictionThatIsDatedAfterTheExitIsNoSuccessEvenWithoutItsEvent) {
  Recorded recorded("evicted_by_a_node_that_is_short_of_memory");
  recorded.warnings = Json::object();
  EXPECT_EQ(verdict_after(recorded), "failed 0 evicted");
}

TEST(RealKubelet, AnOrdinarySuccessHasItsEventsReadOnlyWithALimitOfStorage) {
  const auto reads_events = [](const char* spec) {
    Json pod = Recorded("success").last_copy();
    pod["spec"].merge_patch(Json::parse(spec));
    return waiter().see_pod(pod) == Lines{"GET events"};
  };
  EXPECT_FALSE(reads_events(R"({"volumes": [{"emptyDir": {}}]})"));
  EXPECT_TRUE(reads_events(R"({"volumes": [{"emptyDir": {"sizeLimit": "1Gi"}}]})"));
  EXPECT_TRUE(reads_events(R"({"containers": [{"resources": {"limits": {"ephemeral-storage": "1Gi"}}}]})"));
  EXPECT_TRUE(reads_events(R"({"initContainers": [{"resources": {"limits": {"ephemeral-storage": "1Gi"}}}]})"));
}

TEST(RealKubelet, EventsThatMayNotBeReadLeaveASuccessAndThoseThatCannotLeaveItOpen) {
  const auto given = [](int status) {
    Scenario run = waiter();
    run.see_pod(Recorded("evicted_at_its_storage_limit_and_called_a_success").last_copy());
    return run.reply("GET events", answer(status));
  };
  EXPECT_EQ(given(403), (Lines{"commit succeeded", "finished"}));
  EXPECT_THAT(given(503), testing::Not(testing::Contains("commit succeeded")));
  EXPECT_THAT(given(401), testing::Not(testing::Contains("commit succeeded")));
}

TEST(RealKubelet, AnEvictedExecutorCostsWhatItUsedUntilThen) {
  const std::vector<Json> events = Recorded("evicted_at_its_storage_limit").changes;
  const Instant evicted_at = created_at(events.back()["object"]) + std::chrono::hours(1);
  ExecutorTally tally({}, {}, evicted_at);
  for (const Json& event : events) tally.take("uid", ExecutorView(event["object"], false, evicted_at), evicted_at);
  Executors executors = tally.executors({}, evicted_at);
  EXPECT_THAT(executors.lost, testing::ElementsAre(testing::Pair(Cause::Code::evicted, 1)));
  // It asked for a hundredth of a core, and took some seconds to start.
  EXPECT_NEAR(close_tally(executors, std::nullopt, evicted_at, evicted_at).value().core_seconds, 36, 1);
}

}  // namespace
}  // namespace relight

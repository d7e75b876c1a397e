#include "engine/submission/executor_tally.hpp"

#include <gmock/gmock.h>

#include "engine/k8s/pod_cost.hpp"

namespace relight {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Pair;

constexpr Instant run_begins{std::chrono::days(20'000) + 12h};

Json state_of_container(Instant started_at, std::optional<Instant> ended_at = {}, int code = 0) {
  if (!ended_at) return {{"running", {{"startedAt", format_timestamp(started_at)}}}};
  return {
      {"terminated",
       {{"exitCode", code}, {"startedAt", format_timestamp(started_at)}, {"finishedAt", format_timestamp(*ended_at)}}}};
}

Json executor_pod(const Json& state) {
  Json pod = Json::parse(
      R"({"spec": {"containers": [{"name": "e", "resources": {"requests": {"cpu": "2", "memory": "4Gi"}}}]}})");
  pod["status"]["containerStatuses"] = {{{"name", "e"}, {"state", state}}};
  return pod;
}

struct Tallying : testing::Test {
  ExecutorTally tally{{}, {}, run_begins};

  void see(int number, const Json& pod, Instant now, bool is_gone = false) {
    tally.take(std::to_string(number), ExecutorView(pod, is_gone, now), now);
  }
  Executors executors() const { return tally.executors({}, run_begins); }
  Cost cost_at(Instant end) const {
    Executors closing = executors();
    return close_tally(closing, std::nullopt, end, end).value();
  }
};

TEST(PodCost, EachContainerCountsForItsOwnTime) {
  Json pod = executor_pod(state_of_container(run_begins + 10s, run_begins + 110s));
  pod["spec"]["initContainers"] = Json::parse(R"([{"name": "fetch", "resources": {"requests": {"cpu": "500m"}}},
                                                  {"name": "mesh", "resources": {"requests": {"memory": "512Mi"}}}])");
  pod["status"]["initContainerStatuses"] = {
      {{"name", "fetch"}, {"state", state_of_container(run_begins, run_begins + 8s)}},
      {{"name", "mesh"}, {"state", state_of_container(run_begins + 8s)}}};
  EXPECT_EQ(meter_of(pod).value().at(run_begins + 110s), (Cost{200 + 4, 400 + 51}));
}

TEST_F(Tallying, ACopyThatComesAgainCountsOnce) {
  const Json failed = executor_pod(state_of_container(run_begins, run_begins + 10s, 1));
  for (const bool is_gone : {false, false, true}) see(1, failed, run_begins + 20s, is_gone);
  EXPECT_EQ(executors().started, 1);
  EXPECT_THAT(executors().lost, ElementsAre(Pair(Cause::Code::application_error, 1)));
  EXPECT_EQ(cost_at(run_begins + 1h), (Cost{20, 40}));
  EXPECT_TRUE(tally.counted().empty());
}

TEST_F(Tallying, ADeletionIsNoLossUnlessKubernetesIsBehindIt) {
  Json pod = executor_pod(state_of_container(run_begins));
  see(1, pod, run_begins + 5s, true);
  pod["status"]["conditions"] = {{{"type", "DisruptionTarget"}, {"status", "True"}, {"reason", "DeletionByPodGC"}}};
  see(2, pod, run_begins + 5s, true);
  EXPECT_THAT(executors().lost, ElementsAre(Pair(Cause::Code::node_lost, 1)));
  EXPECT_EQ(cost_at(run_begins + 1h), (Cost{20, 40}));
}

TEST_F(Tallying, AClockThatIsSetBackAddsToTheLatestStep) {
  see(1, executor_pod(state_of_container(run_begins)), run_begins + 2s);
  see(2, executor_pod(state_of_container(run_begins)), run_begins - 1h);
  EXPECT_THAT(executors().over_time.running, ElementsAre(0, 0, 2));
}

TEST_F(Tallying, WhatStillRunsEndsWithTheDriver) {
  see(1, executor_pod(state_of_container(run_begins)), run_begins);
  see(2, executor_pod(state_of_container(run_begins + 30s)), run_begins + 30s);
  EXPECT_EQ(cost_at(run_begins + 100s), (Cost{340, 680}));
}

TEST_F(Tallying, AnotherProcessGoesOnFromAReport) {
  see(1, executor_pod(state_of_container(run_begins, run_begins + 10s)), run_begins + 10s, true);
  see(2, executor_pod(state_of_container(run_begins)), run_begins + 10s);
  see(3, executor_pod(state_of_container(run_begins + 20s)), run_begins + 20s);
  tally = ExecutorTally(executors(), tally.counted(), run_begins + 30s);
  tally.keep_only([](const std::string& uid) { return uid == "2"; }, run_begins + 30s);
  see(2, executor_pod(state_of_container(run_begins, run_begins + 50s)), run_begins + 50s);
  EXPECT_EQ(executors().started, 3);
  EXPECT_TRUE(executors().partial);
  EXPECT_EQ(cost_at(run_begins + 1h).core_seconds, 2 * (10 + 50 + 10));
}

TEST_F(Tallying, ALongRunKeepsItsShapeInFewSteps) {
  see(1, executor_pod(state_of_container(run_begins)), run_begins);
  see(2, executor_pod(state_of_container(run_begins + 300s)), run_begins + 300s);
  see(2, executor_pod(state_of_container(run_begins + 300s)), run_begins + 400s, true);
  Executors closing = executors();
  close_tally(closing, std::nullopt, run_begins + 1000s, run_begins + 1000s);
  EXPECT_EQ(closing.over_time.step, 64s);
  EXPECT_THAT(closing.over_time.running, ElementsAre(1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1));
}

TEST_F(Tallying, OnlyTheLastFewLossesAreKeptInDetail) {
  for (int number = 1; number <= 1000; ++number)
    see(number, executor_pod(state_of_container(run_begins, run_begins, number)), run_begins, true);
  ASSERT_EQ(executors().last_lost.size(), Executors::most_in_detail);
  EXPECT_EQ(executors().last_lost.back().exit_code, 1000);
}

}  // namespace
}  // namespace relight

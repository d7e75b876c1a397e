#include "engine/driver_view.hpp"

#include <gmock/gmock.h>

namespace relight {
namespace {

Json pod_whose_driver_exited(int code, const char* changes = "{}") {
  const Json terminated{
      {"exitCode", code}, {"startedAt", "2026-01-01T11:00:00Z"}, {"finishedAt", "2026-01-01T12:00:00Z"}};
  Json pod;
  pod["status"] = {{"phase", "Running"},
                   {"containerStatuses",
                    {{{"name", "mesh"}, {"state", {{"terminated", {{"exitCode", 9}}}}}},
                     {{"name", "driver"}, {"state", {{"terminated", terminated}}}}}}};
  pod.merge_patch(Json::parse(changes));
  return pod;
}

std::string outcome_of(const Json& pod, bool deletion_seen = false) {
  const auto ending = view_driver(pod, "driver", deletion_seen).ending;
  return ending ? std::string(name_of(ending->state)) : "none";
}

TEST(DriverView, TheDriversExitDecidesAndNotASidecars) {
  EXPECT_EQ(outcome_of(pod_whose_driver_exited(0, R"({"status": {"phase": "Failed"}})")), "succeeded");
  EXPECT_EQ(outcome_of(pod_whose_driver_exited(3)), "failed");
  EXPECT_EQ(view_driver(pod_whose_driver_exited(3), "driver").ending->exit_code, 3);
  EXPECT_EQ(outcome_of(Json::parse(R"({"status": {"phase": "Running"}})")), "none");
}

TEST(DriverView, AnExitAfterADeletionIsNoSuccess) {
  EXPECT_EQ(outcome_of(pod_whose_driver_exited(0), true), "failed");
  const auto deleted_with_deadline = [](const std::string& deadline) {
    Json pod = pod_whose_driver_exited(0);
    pod["metadata"] = {{"deletionTimestamp", deadline}, {"deletionGracePeriodSeconds", 30}};
    return outcome_of(pod);
  };
  EXPECT_EQ(deleted_with_deadline("2026-01-01T12:00:29Z"), "failed");
  EXPECT_EQ(deleted_with_deadline("2026-01-01T12:00:30Z"), "succeeded");
}

TEST(DriverView, AnEvictionSpoilsOnlyAnExitThatFollowsIt) {
  EXPECT_EQ(outcome_of(pod_whose_driver_exited(0, R"({"status": {"reason": "Evicted"}})")), "failed");
  const auto evicted_at = [](const std::string& time) {
    Json pod = pod_whose_driver_exited(0, R"({"status": {"reason": "Evicted"}})");
    pod["status"]["conditions"] = {{{"type", "DisruptionTarget"},
                                    {"status", "True"},
                                    {"reason", "TerminationByKubelet"},
                                    {"lastTransitionTime", time}}};
    return outcome_of(pod);
  };
  EXPECT_EQ(evicted_at("2026-01-01T11:59:59Z"), "failed");
  EXPECT_EQ(evicted_at("2026-01-01T12:00:01Z"), "succeeded");
}

TEST(DriverView, AContainerThatNeverBeganHasNotStarted) {
  const Json pod = Json::parse(R"({"status": {"phase": "Failed", "containerStatuses": [{"name": "driver",
    "state": {"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown", "startedAt": null}}}]}})");
  EXPECT_FALSE(view_driver(pod, "driver").started);
  EXPECT_EQ(outcome_of(pod), "failed");
}

TEST(DriverView, MountsLeaveOutWhatIsOptional) {
  const Json pod = Json::parse(R"({"metadata": {"namespace": "etl"}, "spec": {"volumes": [
    {"name": "a", "secret": {"secretName": "keys"}}, {"name": "b", "configMap": {"name": "extra", "optional": true}},
    {"name": "c", "projected": {"sources": [{"configMap": {"name": "site"}}, {"secret": {"name": "tls"}}]}}]}})");
  std::vector<std::string> found;
  for (const Mount& mount : mounts_of(pod)) found.push_back(mount.kind + " " + mount.name);
  EXPECT_THAT(found, testing::ElementsAre("Secret keys", "ConfigMap site", "Secret tls"));
}

}  // namespace
}  // namespace relight

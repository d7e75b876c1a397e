#include "engine/submission/driver_view.hpp"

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
  EXPECT_EQ(deleted_with_deadline("2026-01-01T12:00:30Z"), "lost");
  EXPECT_EQ(deleted_with_deadline("2026-01-01T12:00:31Z"), "succeeded");
}

TEST(DriverView, ADeletionTimestampThatMayHaveMovedProvesNoSuccess) {
  const char* moved = R"({"spec": {"nodeName": "a"},
    "metadata": {"deletionTimestamp": "2026-01-01T12:30:00Z", "deletionGracePeriodSeconds": 0}})";
  EXPECT_EQ(outcome_of(pod_whose_driver_exited(0, moved)), "lost");
  EXPECT_EQ(outcome_of(pod_whose_driver_exited(0, moved), true), "failed");
  EXPECT_EQ(outcome_of(pod_whose_driver_exited(1, moved)), "failed");
}

TEST(DriverView, AnExitThatIsReportedLongAfterItCountsDespiteADeletion) {
  const auto deleted_at = [](const char* deadline) {
    Json pod = pod_whose_driver_exited(0, R"({"spec": {"nodeName": "a"}})");
    pod["metadata"] = {{"deletionTimestamp", deadline}, {"deletionGracePeriodSeconds", 30}};
    return outcome_of(pod, true);
  };
  EXPECT_EQ(deleted_at("2026-01-01T12:00:35Z"), "failed");
  EXPECT_EQ(deleted_at("2026-01-01T12:05:30Z"), "succeeded");
}

TEST(DriverView, AnActiveDeadlineSpoilsOnlyAnExitThatFollowsIt) {
  const auto with_deadline = [](int seconds, const char* changes) {
    Json pod = pod_whose_driver_exited(0, changes);
    pod["status"]["startTime"] = "2026-01-01T11:00:00Z";
    pod["spec"]["activeDeadlineSeconds"] = seconds;
    return outcome_of(pod);
  };
  for (const char* status : {R"({"status": {"phase": "Failed", "reason": "DeadlineExceeded"}})", "{}"}) {
    EXPECT_EQ(with_deadline(3599, status), "failed");
    EXPECT_EQ(with_deadline(3600, status), "lost");
    EXPECT_EQ(with_deadline(3601, status), "succeeded");
  }
}

TEST(DriverView, ASidecarThatWasStoppedLongAfterTheExitSpoilsNothing) {
  const auto sidecar_ended_at = [](const char* time) {
    Json pod = pod_whose_driver_exited(0, R"({"status": {"phase": "Failed", "reason": "Evicted"}})");
    pod["status"]["containerStatuses"][0]["state"]["terminated"]["finishedAt"] = time;
    return outcome_of(pod);
  };
  EXPECT_EQ(sidecar_ended_at("2026-01-01T12:00:30Z"), "failed");
  EXPECT_EQ(sidecar_ended_at("2026-01-01T12:10:00Z"), "succeeded");
}

TEST(DriverView, AContainerThatWillBeRestartedHasNotEnded) {
  EXPECT_EQ(outcome_of(pod_whose_driver_exited(0, R"({"spec": {"restartPolicy": "Always"}})")), "none");
  EXPECT_EQ(outcome_of(pod_whose_driver_exited(1, R"({"spec": {"restartPolicy": "OnFailure"}})")), "none");
  EXPECT_EQ(outcome_of(pod_whose_driver_exited(0, R"({"spec": {"restartPolicy": "OnFailure"}})")), "succeeded");
  EXPECT_EQ(
      outcome_of(pod_whose_driver_exited(1, R"({"spec": {"restartPolicy": "Always"}, "status": {"phase": "Failed"}})")),
      "failed");
  const char* with_rule = R"({"spec": {"restartPolicy": "Always", "containers": [{"name": "driver",
    "restartPolicy": "Never", "restartPolicyRules": [{"exitCodes": {"operator": "In", "values": [42]}}]}]}})";
  EXPECT_EQ(outcome_of(pod_whose_driver_exited(42, with_rule)), "none");
  EXPECT_EQ(outcome_of(pod_whose_driver_exited(1, with_rule)), "failed");
}

std::string reason_for(const char* pod) { return view_driver(Json::parse(pod), "driver").ending.value().cause.message; }

TEST(DriverView, AFailureNamesItsCause) {
  EXPECT_EQ(reason_for(R"({"spec": {"initContainers": [{"name": "mesh", "restartPolicy": "Always"}]},
    "status": {"phase": "Failed", "initContainerStatuses": [
      {"name": "mesh", "state": {"terminated": {"exitCode": 143}}},
      {"name": "fetch", "state": {"terminated": {"exitCode": 22, "reason": "Error", "message": "its output"}}}]}})"),
            "the init container fetch exited with 22 (Error)");
  EXPECT_EQ(reason_for(R"({"status": {"phase": "Failed", "containerStatuses": [{"name": "driver", "state":
    {"terminated": {"exitCode": 128, "reason": "StartError", "message": "exec: driver:\nnot found"}}}]}})"),
            "the driver exited with 128 (StartError: exec: driver: not found)");
  EXPECT_EQ(reason_for(R"({"spec": {"nodeName": "node-7"}, "status": {"phase": "Failed", "conditions": [
    {"type": "DisruptionTarget", "status": "True", "reason": "DeletionByPodGC", "message": "no such node"}]}})"),
            "the pod failed: DeletionByPodGC: no such node (on node node-7)");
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
  EXPECT_EQ(evicted_at("2026-01-01T12:00:00Z"), "lost");
  EXPECT_EQ(evicted_at("2026-01-01T12:00:32Z"), "lost");  // a kubelet dates it once the pod has stopped
  EXPECT_EQ(evicted_at("2026-01-01T12:00:33Z"), "succeeded");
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

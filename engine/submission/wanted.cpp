#include "engine/submission/wanted.hpp"

#include "engine/submission/marks.hpp"

namespace relight::wanted {
namespace {

Fields volumes() {
  const std::vector<Fields> mounted{{"name"}, {"secretName"}, {"optional"}};
  return {
      "volumes",
      {{"name"}, {"configMap", mounted}, {"secret", mounted}, {"persistentVolumeClaim"}, {"projected"}, {"emptyDir"}}};
}

Fields pod_with(std::vector<Fields> metadata, std::vector<Fields> containers, std::vector<Fields> spec) {
  metadata.insert(
      metadata.end(),
      {{"uid"}, {"namespace"}, {"creationTimestamp"}, {"deletionTimestamp"}, {"deletionGracePeriodSeconds"}});
  const Fields resources{"resources", {{"requests"}, {"limits", {{"ephemeral-storage"}}}}};
  const std::vector<Fields> any_container{{"name"}, {"restartPolicy"}, resources};
  containers.insert(containers.end(), any_container.begin(), any_container.end());
  containers.push_back({"restartPolicyRules"});
  spec.insert(spec.end(), {{"schedulingGates"},
                           {"schedulerName"},
                           {"nodeName"},
                           {"restartPolicy"},
                           {"activeDeadlineSeconds"},
                           {"terminationGracePeriodSeconds"},
                           {"containers", std::move(containers)},
                           {"initContainers", any_container}});
  const std::vector<Fields> container{{"name"}, {"state"}, {"lastState", {{"terminated", {{"reason"}}}}}};
  const Fields status{"status",
                      {{"phase"},
                       {"reason"},
                       {"message"},
                       {"startTime"},
                       {"conditions"},
                       {"initContainerStatuses", container},
                       {"containerStatuses", container}}};
  return {"", {{"metadata", std::move(metadata)}, {"spec", std::move(spec)}, status}};
}

}  // namespace

const Fields& of_creation() {
  static const Fields fields{"", {{"metadata", {{"uid"}}}, {"data"}}};
  return fields;
}

const Fields& of_own_pod() {
  static const Fields fields =
      pod_with({{"annotations", {{annotation::repair}, {annotation::exit_exception}}}}, {}, {volumes()});
  return fields;
}

const Fields& of_any_driver() {
  static const Fields fields =
      pod_with({{"name"}, {"resourceVersion"}, {"ownerReferences"}, {"labels"}, {"annotations"}},
               {{"image"}, {"env", {{"name"}, {"value"}}}, {"volumeMounts", {{"name"}}}}, {volumes()});
  return fields;
}

const Fields& of_executor() {
  static const Fields fields = pod_with(
      {{"name"}, {"resourceVersion"}, {"labels", {{"spark-app-selector"}, {"spark-exec-id"}}}}, {{"args"}}, {});
  return fields;
}

const Fields& of_reserving_pod() {
  static const Fields fields = pod_with({{"name"},
                                         {"resourceVersion"},
                                         {"labels", {{"spark-app-selector"}, {"spark-role"}}},
                                         {"annotations", {{annotation::reservation}, {annotation::driver_container}}}},
                                        {}, {});
  return fields;
}

}  // namespace relight::wanted

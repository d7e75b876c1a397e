#include "adapters/spark/pod_group.hpp"
#include "adapters/spark/steps/steps.hpp"

namespace relight::spark::steps {

// The executors' step runs in the driver, and names the same group.
void volcano(Draft& draft) {
  if (!has_volcano_step(draft.settings)) return;
  const std::string name = draft.names.app_id + "-podgroup";
  Json group = draft.inputs.files.pod_group_template;
  group["apiVersion"] = "scheduling.volcano.sh/v1beta1";
  group["kind"] = "PodGroup";
  group["metadata"]["name"] = name;
  group["metadata"]["namespace"] = draft.ns;
  if (group["spec"].is_null()) group["spec"] = Json::object();
  draft.plan.pre_resources.push_back(
      {"/apis/scheduling.volcano.sh/v1beta1/namespaces/" + draft.ns + "/podgroups", std::move(group)});
  draft.pod["metadata"]["annotations"]["scheduling.k8s.io/group-name"] = name;
}

}  // namespace relight::spark::steps

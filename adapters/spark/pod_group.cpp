#include "adapters/spark/pod_group.hpp"

#include <fmt/format.h>

#include "adapters/base/text.hpp"
#include "adapters/base/yaml.hpp"
#include "adapters/spark/java_text.hpp"
#include "relight/error.hpp"

namespace relight::spark {
namespace {

// Every scalar is read as text, which suits all the other fields.
void type_counts(Json& value, std::string_view name, const std::string& source) {
  const bool is_a_count = name == "minMember" || name == "minTaskMember" || name == "highestTierAllowed" ||
                          name == "subGroupSize" || name == "minSubGroups";
  if (is_a_count && value.is_string()) {
    const auto count = parse_integer(trim(value.get<std::string>()));
    if (!count)
      throw BadInput(
          fmt::format("{} has {}: {}, which is no whole number", source, name, abridged(value.get<std::string>())));
    value = *count;
  }
  if (!value.is_structured()) return;
  for (const auto& member : value.items()) type_counts(member.value(), is_a_count ? name : member.key(), source);
}

}  // namespace

bool has_volcano_step(const Settings& settings) {
  const auto steps = split_list(settings.text("spark.kubernetes.driver.pod.featureSteps").value_or(""));
  return steps.size() == 1 && steps.front() == "org.apache.spark.deploy.k8s.features.VolcanoFeatureStep";
}

Json parse_pod_group_template(const std::string& text, const std::string& source) {
  Json group = yaml_to_json(std::string(without_byte_order_mark(text)), source);
  const auto is_a_mapping = [&](std::initializer_list<std::string_view> path) {
    return field(group, path).is_null() || field(group, path).is_object();
  };
  if (text_field(group, {"kind"}) != "PodGroup" || !is_a_mapping({"metadata"}) || !is_a_mapping({"spec"}) ||
      !is_a_mapping({"metadata", "labels"}) || !is_a_mapping({"metadata", "annotations"}))
    throw BadInput(source + " is not a PodGroup");
  type_counts(group["spec"], "spec", source);
  // As in one that `kubectl get` has saved.
  group.erase("status");
  for (const char* key : {"resourceVersion", "uid", "managedFields"}) {
    if (field(group, {"metadata"}).is_object()) group["metadata"].erase(key);
  }
  return group;
}

}  // namespace relight::spark

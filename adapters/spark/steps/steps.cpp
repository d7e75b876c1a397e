#include "adapters/spark/steps/steps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "adapters/spark/java_text.hpp"
#include "adapters/spark/names.hpp"

namespace relight::spark {
namespace {

struct FeatureStep {
  void (*run)(Draft&);
  std::string_view spark_class;  // the feature step that does this in Spark, by whose name it can be excluded
};

// In Spark's order, which decides the order of variables and arguments, and so which of two with one name wins.
constexpr auto all_steps = std::to_array<FeatureStep>({
    {steps::refuse_conflicts},
    {steps::start_from_template},
    {steps::identity, "BasicDriverFeatureStep"},
    {steps::image, "BasicDriverFeatureStep"},
    {steps::ports, "BasicDriverFeatureStep"},
    {steps::environment, "BasicDriverFeatureStep"},
    {steps::cores, "BasicDriverFeatureStep"},
    {steps::memory, "BasicDriverFeatureStep"},
    {steps::custom_resources, "BasicDriverFeatureStep"},
    {steps::placement, "BasicDriverFeatureStep"},
    {steps::privileges, "BasicDriverFeatureStep"},
    {steps::credentials, "DriverKubernetesCredentialsFeatureStep"},
    {steps::service, "DriverServiceFeatureStep"},
    {steps::network_policy, "NetworkPolicyFeatureStep"},
    {steps::mounted_secrets, "MountSecretsFeatureStep"},
    {steps::secret_variables, "EnvSecretsFeatureStep"},
    {steps::check_executor_volumes, "MountVolumesFeatureStep"},
    {steps::volumes, "MountVolumesFeatureStep"},
    {steps::command, "DriverCommandFeatureStep"},
    {steps::hadoop_conf, "HadoopConfDriverFeatureStep"},
    {steps::kerberos, "KerberosConfDriverFeatureStep"},
    {steps::executor_template, "PodTemplateConfigMapStep"},
    {steps::local_dirs, "LocalDirsFeatureStep"},
    {steps::volcano, "VolcanoFeatureStep"},
    {steps::local_files},
    {steps::conf_map},
});

std::vector<std::string> excluded_classes(const Inputs& inputs) {
  if (!inputs.version.has(Since::excluded_steps)) return {};
  return split_list(inputs.settings.text("spark.kubernetes.driver.pod.excludedFeatureSteps").value_or(""));
}

}  // namespace

Plan run_steps(const Inputs& inputs, const std::string& ns, const StartNames& names, Instant submit_time,
               std::vector<std::string>& warnings) {
  const std::string app_name = *inputs.settings.raw("spark.app.name");
  Draft draft{inputs, inputs.settings, names, warnings, ns, app_name, name_prefix(app_name, names)};
  draft.properties = inputs.settings.values;
  draft.properties.emplace("spark.app.submitTime", std::to_string(submit_time.time_since_epoch().count()));

  const std::vector<std::string> excluded = excluded_classes(inputs);
  for (const FeatureStep& step : all_steps) {
    const auto names_it = [&](const std::string& name) {
      return name == fmt::format("org.apache.spark.deploy.k8s.features.{}", step.spark_class);
    };
    if (step.spark_class.empty() || std::none_of(excluded.begin(), excluded.end(), names_it)) step.run(draft);
  }

  draft.plan.app_id = names.app_id;
  draft.plan.driver_container = text_field(draft.container, {"name"});
  draft.pod["spec"]["containers"].push_back(std::move(draft.container));
  draft.plan.pod = {core_collection(ns, "pods"), std::move(draft.pod)};
  return std::move(draft.plan);
}

}  // namespace relight::spark

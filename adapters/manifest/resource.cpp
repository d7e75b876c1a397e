#include "adapters/manifest/resource.hpp"

#include <fmt/format.h>

#include "adapters/manifest/ingress_url.hpp"
#include "adapters/manifest/translation.hpp"
#include "adapters/manifest/webhook.hpp"
#include "adapters/spark/render.hpp"
#include "relight/error.hpp"

namespace relight::manifest {
namespace {

// Without what the API server and the controller have added or have already acted on.
Json as_document(const Json& resource) {
  Json document{{"apiVersion", field(resource, {"apiVersion"})}, {"kind", "SparkApplication"}};
  document["spec"] = field(resource, {"spec"});
  document["metadata"]["name"] = field(resource, {"metadata", "name"});
  for (const auto& [key, value] : field(resource, {"metadata", "labels"}).items()) {
    if (!key.starts_with("kueue.x-k8s.io/")) document["metadata"]["labels"][key] = value;
  }
  return document;
}

Json reference_to(const Json& resource) {
  return {{"apiVersion", field(resource, {"apiVersion"})},
          {"kind", "SparkApplication"},
          {"name", field(resource, {"metadata", "name"})},
          {"uid", field(resource, {"metadata", "uid"})}};
}

void drop_settings_of_commands(Translation& translation) {
  for (const std::string name : {"id", "rerun", "onInterrupt", "waitForMounts"}) {
    if (translation.settings.erase("spark.relight." + name) > 0)
      translation.ignore(fmt::format("spec.sparkConf[spark.relight.{}]", name),
                         "the resource's controller decides that");
  }
}

// The controller finds its pods by these, so no label that was copied from another pod may take their place.
void force_label(Translation& translation, const std::string& key, const std::string& value) {
  for (const char* role : {"driver", "executor"})
    translation.set(fmt::format("spark.kubernetes.{}.label.{}", role, key), value, "the resource's own label");
}

void mark_kubeflows_pods(Translation& translation, const Json& resource) {
  force_label(translation, kubeflow_name_label, translation.name);
  force_label(translation, kubeflow_submission_label, translation.submission_id);
  // With a webhook that is registered and dead, no pod can have this one.
  constexpr const char* caught = "sparkoperator.k8s.io/launched-by-spark-operator";
  for (const char* role : {"driver", "executor"})
    translation.settings.erase(fmt::format("spark.kubernetes.{}.label.{}", role, caught));
  // Kueue tells by this that the resource's quota covers them.
  translation.set("spark.kubernetes.executor.podTemplateContainerName",
                  text_field(spark_container(translation, "executor"), {"name"}), "spec.executor");
  Json& executor = translation.templates["executor"];
  executor.update({{"apiVersion", "v1"}, {"kind", "Pod"}});
  executor["metadata"]["ownerReferences"].push_back(reference_to(resource));
}

void mark_apaches_pods(Translation& translation) {
  force_label(translation, "spark.operator/spark-app-name", translation.name);
  force_label(translation, "spark.operator/name", "spark-kubernetes-operator");
  translation.settings["spark.kubernetes.driver.service.label.spark.operator/name"] = "spark-kubernetes-operator";
}

Json ui_in(const Plan& plan, const Translation& translation) {
  Json ui = Json::object();
  for (const Resource& object : plan.owned) {
    if (object.kind() == "Service" && object.name().ends_with("-ui-svc"))
      ui.update({{"webUIServiceName", object.name()}, {"webUIPort", object.body["spec"]["ports"][0]["port"]}});
    if (object.kind() != "Ingress" || !object.name().ends_with("-ui-ingress")) continue;
    const IngressUrl url(translation.site.ingress_url_format, "--ingress-url-format", translation.name, translation.ns);
    ui.update({{"webUIIngressName", object.name()}, {"webUIIngressAddress", url.whole(plan.app_id)}});
  }
  return ui;
}

}  // namespace

RenderedResource render_resource(const Json& resource, const ResourceRun& run, const SiteOptions& site,
                                 const std::string& server, Instant now) try {
  const std::string& version = text_field(resource, {"apiVersion"});
  const bool is_kubeflows = version.starts_with("sparkoperator.k8s.io/");
  Translation translation{.document = as_document(resource),
                          .ns = text_field(resource, {"metadata", "namespace"}),
                          .site = site,
                          .is_reconciled = true,
                          .submission_id = run.submission_id};
  (is_kubeflows ? translate_kubeflow : translate_apache)(translation);
  drop_settings_of_commands(translation);
  is_kubeflows ? mark_kubeflows_pods(translation, resource) : mark_apaches_pods(translation);
  translation.operators_pod_name = run.pod_name;
  const Entry entry = resolve_translation(translation, {.server = server, .host = spark::Host::sealed()});

  // A ConfigMap that is missing leaves the driver pending, as under the operators, so none is read.
  const std::string token = run.app_id.substr(run.app_id.find('-') + 1, 16);
  Plan plan = spark::render(entry.application, {token, run.app_id}, now, {});
  Json owner = reference_to(resource);
  owner["blockOwnerDeletion"] = true;
  if (is_kubeflows) owner["controller"] = true;
  plan.pod.body["metadata"]["ownerReferences"] = Json::array({owner});
  Json ui = is_kubeflows ? ui_in(plan, translation) : Json();
  Job job = entry.application.job;
  // Kueue has admitted it, and its label does not reach the pods.
  if (field(resource, {"metadata", "labels"}).contains("kueue.x-k8s.io/queue-name")) job.wait_for_quota = {};
  return {std::move(job), std::move(plan), std::move(translation.warnings), std::move(ui)};
} catch (const Json::exception& error) {  // from a template whose shape no pod can have
  throw BadInput(error.what());
}

}  // namespace relight::manifest

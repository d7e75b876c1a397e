#include <fmt/format.h>

#include <algorithm>

#include "adapters/base/crypto.hpp"
#include "adapters/manifest/inline_files.hpp"
#include "adapters/manifest/translation.hpp"
#include "adapters/spark/inputs.hpp"
#include "adapters/spark/redaction.hpp"
#include "relight/error.hpp"

namespace relight::manifest {
namespace {

// The operator's fixed pod name is what stops a second driver in a namespace. An id does that by itself, so its runs
// get pod names of their own and can stand side by side, unless they would share objects that the manifest names.
void choose_pod_name(Translation& translation) {
  const bool is_one_of_many = translation.setting("spark.relight.id") || translation.at("metadata.name").is_null();
  if (!is_one_of_many || !translation.named_objects.empty())
    translation.settings.emplace(driver_name_key, translation.operators_pod_name);
}

void take_context(Translation& translation, const ApplyContext& context) {
  translation.set("spark.master", "k8s://" + context.server, "the kubeconfig's server");
  translation.set("spark.submit.deployMode", "cluster", "cluster mode");
  translation.set("spark.kubernetes.namespace", translation.ns, "the application's namespace");
  translation.set("spark.kubernetes.submission.waitAppCompletion", context.wait ? "true" : "false",
                  context.wait ? "--wait" : "the lack of --wait");
  for (const auto& [role, pod] : translation.templates)
    translation.set(template_key(role), template_path(role), "the manifest's own template");
  if (!translation.setting("spark.kubernetes.container.image") &&
      !translation.setting("spark.kubernetes.driver.container.image")) {
    throw BadInput(translation.allows_servers ? "spec.sparkConf[spark.kubernetes.container.image] is missing"
                                              : "spec.image is missing");
  }
}

spark::Arguments as_arguments(const Translation& translation) {
  if (translation.main_resource.starts_with('-')) throw BadInput("the main file's name may not begin with a dash");
  spark::Arguments arguments{.main_resource = translation.main_resource,
                             .application_arguments = translation.arguments,
                             .driver_finds_dependencies = true,
                             .allows_servers = translation.allows_servers,
                             .executors_are_pods = translation.amendments.has_kubernetes_master(),
                             .wait_for_quota = translation.site.wait_for_quota};
  std::vector<std::string>& words = arguments.for_spark;
  for (const auto& [option, path] :
       {std::pair("--class", "spec.mainClass"), std::pair("--proxy-user", "spec.proxyUser")}) {
    const std::string value = translation.text_at(path);
    if (value.empty() ||
        (value == "org.apache.spark.deploy.PythonRunner" && translation.main_resource.ends_with(".py")))
      continue;
    arguments.options[option] = value;
    words.insert(words.end(), {option, value});
  }
  for (const auto& [key, value] : translation.settings) {
    arguments.confs.emplace_back(key, value);
    words.insert(words.end(), {"--conf", fmt::format("{}={}", key, value)});
  }
  arguments.options_end = words.size();
  words.push_back(translation.main_resource);
  words.insert(words.end(), translation.arguments.begin(), translation.arguments.end());
  for (const std::string& word : words) {
    if (word.find('\0') != std::string::npos) throw BadInput("a setting or an argument has a NUL character");
  }
  return arguments;
}

// Spark's checks name settings, but the user wrote fields, so this adds the field behind the setting that is named.
std::string with_origin(const std::string& message, const Translation& translation) {
  std::string longest;
  for (const auto& [key, origin] : translation.origins) {
    if (key.size() > longest.size() && message.find(key) != std::string::npos) longest = key;
  }
  return longest.empty() ? message
                         : fmt::format("{} ({} comes from {})", message, longest, translation.origins.at(longest));
}

void forbid_escalation(Json& spec) {
  for (const char* list : {"initContainers", "containers"}) {
    if (!spec.contains(list)) continue;
    for (Json& container : spec[list]) {
      // The API server refuses the two together.
      if (field(container, {"securityContext", "privileged"}) == true) continue;
      if (field(container, {"securityContext", "allowPrivilegeEscalation"}).is_null())
        container["securityContext"]["allowPrivilegeEscalation"] = false;
    }
  }
}

void move_to_end(Json& list, const IndexRange& range) {
  if (range.first + range.count > list.size()) return;  // a custom feature step has rewritten it
  const auto first = list.get_ref<Json::array_t&>().begin() + static_cast<std::ptrdiff_t>(range.first);
  std::rotate(first, first + static_cast<std::ptrdiff_t>(range.count), list.get_ref<Json::array_t&>().end());
}

void amend_pod(Plan& plan, const Amendments& amendments) {
  Json& spec = plan.pod.body["spec"];
  if (amendments.forbids_escalation) forbid_escalation(spec);
  for (Json& container : spec["containers"]) {
    if (text_field(container, {"name"}) != plan.driver_container) continue;
    if (!amendments.memory_limit.empty()) container["resources"]["limits"]["memory"] = amendments.memory_limit;
    if (amendments.webhook_env.count > 0) move_to_end(container["env"], amendments.webhook_env);
  }
}

// The operator's names for companions are free only while its name for the pod keeps other runs away. With an id, a
// next attempt meets the last one's PodGroup before it deletes that one's pod.
std::function<void(Plan&)> amender(const spark::Application& application, const Translation& translation) {
  const bool has_operators_names =
      translation.is_reconciled ||
      (!application.job.id && translation.setting(driver_name_key) == translation.operators_pod_name);
  return
      [has_operators_names, name = translation.name, amendments = translation.amendments, inputs = application.inputs,
       executor = application.executor ? application.executor->body : Json()](Plan& plan) {
        amend_pod(plan, amendments);
        if (amendments.master.empty() && amendments.companions.empty()) return;
        Json& file = plan.latch.body["data"]["spark.properties"];
        spark::Properties properties = spark::parse_properties(file.get<std::string>(), "spark.properties");
        if (!amendments.master.empty()) properties["spark.master"] = amendments.master;
        const std::string start = plan.app_id.substr(plan.app_id.find('-') + 1, 8);
        PlanInHand hand{plan, properties, inputs->settings, executor, has_operators_names ? name : name + "-" + start};
        for (const Companion& companion : amendments.companions) companion.add_to(hand);
        file = spark::print_properties(properties);
      };
}

void add_amendments(spark::Application& application, const Translation& translation) {
  const Amendments& amendments = translation.amendments;
  application.amend = amender(application, translation);
  Json sources = Json::array();
  for (const Companion& companion : amendments.companions) sources.push_back(companion.source);
  Job& job = application.job;
  job.settings_digest = sha256_hex(to_text(Json::array(
      {job.settings_digest, amendments.memory_limit, amendments.master, amendments.forbids_escalation, sources})));
  if (!amendments.master.empty()) job.details["settings"]["spark.master"] = without_secrets(amendments.master);
}

}  // namespace

Entry resolve_translation(Translation& translation, const ApplyContext& context) {
  take_context(translation, context);
  choose_pod_name(translation);
  const InlineFiles files(translation);
  Entry entry;
  spark::Application& application = entry.application;
  try {
    application = spark::resolve(as_arguments(translation), files.seen_from(context.host));
  } catch (const BadInput& error) {
    throw BadInput(with_origin(error.what(), translation));
  }
  add_amendments(application, translation);
  entry.has_companions = !translation.amendments.companions.empty();
  for (std::string& warning : std::exchange(application.warnings, {}))
    translation.warnings.push_back(std::move(warning));
  entry.pod_name = application.inputs->settings.text(driver_name_key);
  if (application.needs_spark) entry.files_for_spark = files.write_for_spark(application);
  return entry;
}

}  // namespace relight::manifest

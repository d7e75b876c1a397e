#include <fmt/format.h>

#include "adapters/base/text.hpp"
#include "adapters/spark/steps/steps.hpp"
#include "relight/error.hpp"

namespace relight::spark::steps {
namespace {

void add_first_given(Draft& draft, const std::string& variable,
                     std::initializer_list<std::optional<std::string>> values) {
  for (const auto& value : values) {
    if (!value) continue;
    if (!is_utf8(*value)) throw BadInput(fmt::format("the value for {} is not UTF-8", variable));
    return draft.add_env(variable, *value);
  }
}

void add_python_interpreters(Draft& draft) {
  const Settings& settings = draft.settings;
  const auto configured = settings.text("spark.pyspark.python");
  const auto inherited = settings.environment.get("PYSPARK_PYTHON");
  add_first_given(draft, "PYSPARK_PYTHON", {configured, inherited});
  add_first_given(draft, "PYSPARK_DRIVER_PYTHON",
                  {settings.text("spark.pyspark.driver.python"), configured,
                   settings.environment.get("PYSPARK_DRIVER_PYTHON"), inherited});
}

}  // namespace

void environment(Draft& draft) {
  add_first_given(draft, "SPARK_USER", {draft.inputs.user});
  draft.add_env("SPARK_APPLICATION_ID", draft.names.app_id);
  for (const auto& [name, value] : draft.settings.with_prefix("spark.kubernetes.driverEnv."))
    draft.add_env(name, value);
  Json address{{"name", "SPARK_DRIVER_BIND_ADDRESS"}};
  address["valueFrom"]["fieldRef"] = {{"apiVersion", "v1"}, {"fieldPath", "status.podIP"}};
  draft.container["env"].push_back(std::move(address));
}

void command(Draft& draft) {
  const Inputs& inputs = draft.inputs;
  std::vector<std::string> words{"driver"};
  if (inputs.proxy_user) words.insert(words.end(), {"--proxy-user", *inputs.proxy_user});
  words.insert(words.end(), {"--properties-file", "/opt/spark/conf/spark.properties"});
  // Without a class, the driver reads the manifest of the jar that it has been sent.
  if (!inputs.main_class.empty()) words.insert(words.end(), {"--class", inputs.main_class});
  const auto sent = inputs.files.local.uris.find(inputs.main_resource);
  words.push_back(sent == inputs.files.local.uris.end() ? inputs.main_resource : sent->second.front());
  words.insert(words.end(), inputs.arguments.begin(), inputs.arguments.end());
  for (std::string& word : words) draft.container["args"].push_back(std::move(word));

  std::string& type = draft.properties["spark.kubernetes.resource.type"];
  type = inputs.language == Language::r ? "r" : "java";
  if (inputs.language == Language::python) {
    type = "python";
    add_python_interpreters(draft);
  }
}

}  // namespace relight::spark::steps

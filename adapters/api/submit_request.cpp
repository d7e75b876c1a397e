#include "adapters/api/submit_request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "adapters/api/replies.hpp"
#include "adapters/base/crypto.hpp"
#include "adapters/base/identity.hpp"
#include "adapters/spark/pod_template.hpp"
#include "adapters/spark/render.hpp"

namespace relight::api {
namespace {

constexpr std::size_t max_submission_id_bytes = 512;
constexpr const char* spark_version_key = "spark.relight.sparkVersion";

// A pass that builds nothing, since a few megabytes of brackets would become hundreds.
class BodyCheck : public Json::json_sax_t {
 public:
  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool key(string_t& /*name*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return nest(1) && count(); }
  bool end_object() override { return nest(-1); }
  bool start_array(std::size_t /*size*/) override { return nest(1) && count(); }
  bool end_array() override { return nest(-1); }
  // The library's own message quotes the text, which may be a secret.
  bool parse_error(std::size_t at, const std::string& /*token*/, const Json::exception& /*error*/) override {
    throw BadInput(fmt::format("the body is not JSON in UTF-8: see byte {}", at));
  }

 private:
  bool count() {
    if (++values_ <= max_request_values) return true;
    throw BadInput(fmt::format("the body is over the limit of {} values", max_request_values));
  }

  bool nest(int levels) {
    depth_ += levels;
    if (depth_ <= max_request_depth) return true;
    throw BadInput(fmt::format("nesting is over the limit of {} levels", max_request_depth));
  }

  int values_ = 0;
  int depth_ = 0;
};

std::string given_id(const Json& body) {
  const Json& given = field(body, {"submission_id"});
  std::string id = text_field(given, {});
  if ((!given.is_null() && !given.is_string()) || id.size() > max_submission_id_bytes || id.find('\0') != id.npos) {
    throw BadInput(fmt::format("submission_id must be text of up to {} bytes, with no NUL", max_submission_id_bytes));
  }
  return id;
}

std::string generated_id() {
  const std::string hex = random_hex(32);
  return fmt::format("G-{}-{}-4{}-{}{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 3),
                     "89ab"[std::stoi(hex.substr(15, 1), nullptr, 16) % 4], hex.substr(16, 3), hex.substr(20));
}

// Spark itself reads some of these only on the client, or not at all, but none can mean anything here.
bool names_client_file(const std::string& key) {
  const bool is_credential = key.starts_with("spark.kubernetes.authenticate.submission.") ||
                             key.starts_with("spark.kubernetes.authenticate.driver.");
  return key == "spark.kubernetes.driver.podTemplateFile" || key == "spark.kubernetes.executor.podTemplateFile" ||
         (is_credential && key.ends_with("File") && key.find(".mounted.") == key.npos);
}

spark::Arguments arguments_of(const Json& body) {
  const Json& words = field(body, {"spark_submit_args"});
  const auto is_word = [](const Json& word) {
    return word.is_string() && word.get_ref<const std::string&>().find('\0') == std::string::npos;
  };
  if (!words.is_array() || words.empty() || !std::all_of(words.begin(), words.end(), is_word))
    throw BadRequest(code::bad_request, "spark_submit_args must be a list of one or more strings, with no NUL");
  spark::Arguments arguments = spark::parse_arguments(words.get<std::vector<std::string>>());
  if (arguments.action != spark::Arguments::Action::submit)
    throw BadInput("a request can only submit: --status, --kill, --version and --help are for the command line");
  if (arguments.journal || arguments.kubeconfig || arguments.context)
    throw BadInput("a request cannot give --journal, --kubeconfig or --context: the daemon uses its own");
  for (const auto& [key, value] : arguments.confs) {
    if (!names_client_file(key)) continue;
    throw BadInput(fmt::format("{} names a file, and the daemon reads none for a request{}", key,
                               key.ends_with("podTemplateFile") ? "; send the template in the body" : ""));
  }
  return arguments;
}

using InlineFiles = std::map<std::filesystem::path, std::string>;

// Passes it as the operator does to spark-submit: as a file, with the container's name if it has the usual one.
void add_template(const Json& body, const std::string& role, spark::Arguments& arguments, InlineFiles& files) {
  const std::string name = role + "_pod_template";
  Json pod = field(body, {name});
  if (pod.is_null()) return;
  if (!pod.is_object()) throw BadRequest(code::bad_request, name + " must be an object");
  if (field(pod, {"spec"}).is_null()) pod["spec"] = Json::object();
  // As Go writes a template that has only metadata.
  if (pod["spec"].is_object() && field(pod, {"spec", "containers"}).is_null()) pod["spec"].erase("containers");
  const std::string path = "/" + name;
  try {
    pod = spark::parse_pod_template(files[path] = to_text(pod), name, {});
  } catch (const BadInput& error) {
    throw BadRequest(code::invalid_template, error.what());
  }
  const std::string scope = "spark.kubernetes." + role;
  arguments.confs.emplace_back(scope + ".podTemplateFile", path);
  const std::string usual = "spark-kubernetes-" + role;
  const Json& containers = field(pod, {"spec", "containers"});
  const auto is_usual = [&](const Json& container) { return text_field(container, {"name"}) == usual; };
  if (std::any_of(containers.begin(), containers.end(), is_usual))
    arguments.confs.emplace(arguments.confs.begin(), scope + ".podTemplateContainerName", usual);
}

spark::Host sealed_host(const InlineFiles& files) {
  spark::Host host = spark::Host::sealed();
  host.read = [&files, refuse = host.read](const std::filesystem::path& path, std::string_view what) {
    return files.contains(path) ? files.at(path) : refuse(path, what);
  };
  return host;
}

ParsedSubmit parse_fields(const Json& body, const std::string& id, Instant now,
                          const std::optional<std::string>& spark_version) {
  spark::Arguments bare = arguments_of(body);
  if (spark_version) bare.confs.emplace(bare.confs.begin(), spark_version_key, *spark_version);  // the last one wins
  spark::Arguments arguments = bare;
  InlineFiles files;
  for (const char* role : {"driver", "executor"}) add_template(body, role, arguments, files);
  // The templates are to blame for a failure only if the arguments pass without them.
  const auto blaming_templates = [&](const auto& step) {
    try {
      return step();
    } catch (const BadInput& error) {
      spark::resolve(bare, sealed_host({}));
      throw BadRequest(code::invalid_template, error.what());
    }
  };
  ParsedSubmit parsed{.dry_run = arguments.dry_run};
  spark::Application& application = parsed.application;
  application = blaming_templates([&] { return spark::resolve(arguments, sealed_host(files), spark::Rehearsal::no); });
  if (!application.on_kubernetes)
    throw BadInput("the daemon takes only cluster mode on Kubernetes: give --master k8s://URL --deploy-mode cluster");
  std::optional<std::string>& own_id = application.job.id;
  if (!id.empty() && own_id.value_or(id) != id) throw BadInput("spark.relight.id differs from submission_id");
  if (!id.empty()) own_id = id;
  parsed.id = own_id ? *own_id : generated_id();
  const StartNames names{name_token(application.job.ns, parsed.id, 1), random_app_id()};
  Plan plan = blaming_templates([&] { return spark::rehearse(application, names, now); });
  for (const Resource* resource : plan.in_order()) parsed.collections.insert(resource->collection);
  if (application.conf_config_maps.empty()) parsed.first_plan = std::move(plan);
  return parsed;
}

}  // namespace

ParsedSubmit parse_submit(const std::string& body, Instant now, const std::optional<std::string>& spark_version) {
  BodyCheck check;
  Json::sax_parse(body, &check);
  const Json json = Json::parse(body);
  if (!json.is_object()) throw BadInput("the body must be a JSON object");
  const std::string id = given_id(json);
  try {
    return parse_fields(json, id, now, spark_version);
  } catch (const BadRequest& rejection) {
    throw BadRequest(rejection.code, rejection.what(), id);
  } catch (const BadInput& error) {
    throw BadRequest(code::invalid_arguments, error.what(), id);
  } catch (const Json::exception& error) {  // one request's odd template must not end the daemon
    throw BadRequest(code::invalid_template, error.what(), id);
  }
}

// By the smallest request, so that whatever would refuse them all refuses the option.
void check_spark_version(const std::string& version) {
  spark::Arguments arguments =
      spark::parse_arguments({"--master=k8s://https://kubernetes.default.svc", "--deploy-mode=cluster", "--class=Main",
                              "--conf=spark.kubernetes.container.image=spark", "local:///main.jar"});
  arguments.confs.emplace_back(spark_version_key, version);
  try {
    spark::resolve(arguments, sealed_host({}));
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("--spark-version \"{}\" would fail every request: {}", version, error.what()));
  }
}

}  // namespace relight::api

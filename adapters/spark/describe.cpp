#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "adapters/base/crypto.hpp"
#include "adapters/base/duration.hpp"
#include "adapters/base/text.hpp"
#include "adapters/spark/names.hpp"
#include "adapters/spark/redaction.hpp"
#include "adapters/spark/resolve_phases.hpp"
#include "adapters/spark/validation.hpp"
#include "relight/error.hpp"

namespace relight::spark {
namespace {

constexpr std::size_t max_id_bytes = 512;

void refuse_unknown_relight_settings(const Settings& settings) {
  constexpr std::array<std::string_view, 9> known{"id",           "rerun",         "onInterrupt",
                                                  "sparkVersion", "confConfigMap", "waitForMounts",
                                                  "waitForQuota", "startTimeout",  "renderer"};
  for (const auto& [name, value] : settings.with_prefix("spark.relight.")) {
    if (std::find(known.begin(), known.end(), name) == known.end()) {
      throw BadInput(fmt::format("spark.relight.{} is not a setting; there are {}", name, fmt::join(known, ", ")));
    }
  }
}

// Unlike elsewhere an unset variable is refused: it would give every run the same id.
std::optional<std::string> callers_id(const Settings& settings) {
  const auto written = settings.raw("spark.relight.id");
  if (!written) return std::nullopt;
  constexpr std::string_view opening = "${env:";
  std::string id;
  std::string_view rest = *written;
  for (std::size_t open = rest.find(opening); open != rest.npos && id.size() <= max_id_bytes;
       open = rest.find(opening)) {
    const std::size_t close = rest.find('}', open);
    if (close == rest.npos) throw BadInput("spark.relight.id has a ${env: with no closing }");
    const std::string_view name = rest.substr(0, close).substr(open + opening.size());
    const auto value = settings.environment.get(name);
    if (!value) throw BadInput(fmt::format("spark.relight.id names the variable {}, which is unset or empty", name));
    id.append(rest.substr(0, open)).append(*value);
    rest.remove_prefix(close + 1);
  }
  id += rest;
  if (id.empty()) throw BadInput("spark.relight.id is empty");
  if (id.size() > max_id_bytes)
    throw BadInput(fmt::format("spark.relight.id is over the limit of {} bytes", max_id_bytes));
  if (!is_utf8(id)) throw BadInput("spark.relight.id is not UTF-8");
  return id;
}

void take_policies(Job& job, const Settings& settings) {
  const auto rerun = settings.one_of("spark.relight.rerun", {"never", "failed", "finished"});
  if (rerun == "failed") job.rerun = Rerun::failed;
  if (rerun == "finished") job.rerun = Rerun::finished;
  if (const auto choice = settings.one_of("spark.relight.onInterrupt", {"resume", "rollback"})) {
    job.on_interrupt = *choice == "resume" ? OnInterrupt::resume : OnInterrupt::rollback;
  }
  const auto duration = [&](std::string_view key) { return parse_duration(settings.text(key).value_or("0"), key); };
  job.wait_for_mounts = duration("spark.relight.waitForMounts");
  if (settings.raw("spark.relight.waitForQuota")) job.wait_for_quota = duration("spark.relight.waitForQuota");
  job.start_timeout = duration("spark.relight.startTimeout");
  job.use_gate = settings.flag("spark.kubernetes.submission.useDriverSchedulingGate");
}

bool is_submission_credential(std::string_view key) {
  return key.starts_with("spark.kubernetes.authenticate.submission.");
}

bool only_concerns_client(std::string_view key) {
  return key.starts_with("spark.relight.") || is_submission_credential(key) || key == "spark.master" ||
         key == "spark.kubernetes.context" || key == "spark.kubernetes.submission.waitAppCompletion" ||
         key == "spark.kubernetes.report.interval";
}

std::string settings_digest(const Inputs& inputs, const std::string& job_digest) {
  Json settings = Json::object();
  Json variables = Json::object();
  for (const auto& [key, value] : inputs.settings.values) {
    if (!only_concerns_client(key)) settings[key] = value;
  }
  const std::string written = to_text(settings);
  for (const auto& [name, value] : inputs.settings.environment.variables) {
    const bool read_by_spark =
        name == "PYSPARK_PYTHON" || name == "PYSPARK_DRIVER_PYTHON" || name == "SPARK_LOCAL_DIRS";
    if (read_by_spark || written.find("${env:" + name + "}") != written.npos) variables[name] = value;
  }
  const ClientFiles& files = inputs.files;
  Json parts = Json::array({job_digest, settings, variables, inputs.proxy_user.value_or(""), files.driver_template,
                            files.executor_template.value_or(""), files.conf_dir,
                            files.hadoop_conf_dir.value_or(Properties()), files.krb5_conf, files.credentials});
  // Only if there are any, since pods and journals hold the digests of earlier releases.
  if (!files.pod_group_template.is_null()) parts.push_back(files.pod_group_template);
  for (const LocalFile& file : files.local.files) parts.push_back({file.name, sha256_hex(file.bytes)});
  return sha256_hex(to_text(parts));
}

// A Secret's digest would let a short password be guessed.
std::string fingerprint_of(const LocalFile& file) {
  constexpr std::size_t digits = 12;
  return fmt::format("{}: {} bytes{}", file.name, file.bytes.size(),
                     file.is_secret ? "" : ", SHA-256 " + sha256_hex(file.bytes).substr(0, digits));
}

// A scheduler may stage each try in a folder of its own.
std::string main_resource_of_any_try(const Inputs& inputs) {
  const LocalFiles& local = inputs.files.local;
  return local.uris.contains(inputs.main_resource) ? local.files.front().name : inputs.main_resource;
}

Json details_for_history(const Inputs& inputs, const std::string& image) {
  const Redactor redactor(inputs.settings);
  Properties settings = inputs.settings.values;
  std::erase_if(settings, [](const auto& entry) { return is_submission_credential(entry.first); });
  Json details{{"image", image},
               {"main_resource", redactor.value("", inputs.main_resource)},
               {"main_class", inputs.main_class},
               {"arguments", redactor.arguments(inputs.arguments)},
               {"settings", redactor.properties(settings)}};
  for (const LocalFile& file : inputs.files.local.files) details["local_files"].push_back(fingerprint_of(file));
  return details;
}

}  // namespace

Job describe_job(const Inputs& inputs, Millis usual_wait_for_quota) {
  const Settings& settings = inputs.settings;
  refuse_unknown_relight_settings(settings);
  Job job{.ns = settings.text("spark.kubernetes.namespace").value_or("default"),
          .id = callers_id(settings),
          .app_name = *settings.raw("spark.app.name"),
          .proxy_user = inputs.proxy_user.value_or(""),
          .wait_for_quota = usual_wait_for_quota};
  check_dns_label(job.ns, "spark.kubernetes.namespace");
  take_policies(job, settings);
  const std::string image = image_of(inputs, "driver").value_or("");
  job.job_digest =
      sha256_hex(to_text(Json::array({image, main_resource_of_any_try(inputs), inputs.main_class, inputs.arguments})));
  job.settings_digest = settings_digest(inputs, job.job_digest);
  job.details = details_for_history(inputs, image);
  return job;
}

}  // namespace relight::spark

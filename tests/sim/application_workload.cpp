#include "tests/sim/application_workload.hpp"

#include <fmt/format.h>

#include "tests/sim/quota.hpp"
#include "tests/sim/workload.hpp"
#include "tests/sim/world.hpp"

namespace relight::sim {
namespace {

// FNV-1a twice over, since the standard's hash differs between libraries.
std::string model_digest(const std::string& text) {
  std::string digest;
  std::uint64_t sum = 0xcbf29ce484222325U;
  for (int half = 0; half < 2; ++half) {
    for (const char byte : text + digest) sum = (sum ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
    digest.insert(0, fmt::format("{:016x}", sum));
  }
  return digest;
}

application::RenderedRun render_run(const Json& resource, const application::RunNames& names, Instant /*now*/) {
  const Json& spec = resource.at("spec");
  if (spec.contains("malformed")) throw BadInput("spec.malformed is an unknown field");
  const std::string& ns = meta(resource, "namespace");
  const application::Dialect& dialect =
      resource.at("apiVersion") == apache_version ? application::apache_dialect() : application::kubeflow_dialect();
  Workload workload;
  workload.has_secret = spec.contains("group");
  Plan plan = workload.render(meta(resource, "name"), 0, names.app_id, ns);
  Json& metadata = plan.pod.body["metadata"];
  metadata["name"] = names.pod_name;
  metadata["annotations"]["image"] = spec.at("image");
  metadata["labels"][dialect.kind.name_label] = meta(resource, "name");
  metadata["labels"][dialect.submission_label] = names.submission;
  metadata["ownerReferences"] = owned_by(resource);
  metadata["ownerReferences"][0]["apiVersion"] = resource.at("apiVersion");
  Job job{.ns = ns, .app_name = meta(resource, "name")};
  let_wait_for_quota(job, std::chrono::hours(1));
  return {std::move(job), std::move(plan)};
}

}  // namespace

std::string resources_in(const std::string& ns, const std::string& api_version, const std::string& kind) {
  return fmt::format("/apis/{}/namespaces/{}/{}", api_version, ns,
                     kind == "SparkApplication" ? "sparkapplications" : "scheduledsparkapplications");
}

application::Tools application_tools() {
  return {render_run, model_digest,
          [](const std::string& ns, const std::string& id) { return "hash-of-" + ns + "-" + id; }};
}

Timetable model_timetable(const std::string& schedule, const std::string& /*zone*/) {
  if (schedule.empty()) throw BadInput("spec.schedule is missing");
  const bool is_interval = schedule.starts_with("@every ");
  const std::chrono::seconds period(std::stoi(schedule.substr(schedule.find(' ') + 1)));
  const auto next_after = [=](Instant after) {
    const auto second = std::chrono::floor<std::chrono::seconds>(after);
    return Instant(second + period - (is_interval ? std::chrono::seconds(0) : second.time_since_epoch() % period));
  };
  return {next_after, is_interval};
}

}  // namespace relight::sim

#include "adapters/app/spark_submit.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <vector>

#include "adapters/app/target.hpp"
#include "adapters/base/log.hpp"
#include "adapters/base/text.hpp"
#include "adapters/handoff/pass_through.hpp"
#include "engine/controllers/foreign/recording.hpp"
#include "engine/submission/flows/flows.hpp"
#include "engine/submission/marks.hpp"

namespace relight::app {
namespace {

kube::Connection connection_from(const spark::Arguments& arguments, const spark::Application& application) {
  return kube::resolve_connection({.kubeconfig = arguments.kubeconfig,
                                   .context = arguments.context ? arguments.context : application.context,
                                   .server = application.server,
                                   .submission_auth = application.submission_auth,
                                   .trust_certificates = application.trust_certificates,
                                   .connection_timeout = application.connection_timeout,
                                   .request_timeout = application.request_timeout},
                                  Environment::of_process());
}

struct DriverPattern {
  std::string ns;
  std::string glob;
};

// "namespace:pod" or "pod". `configured_ns` may be empty.
DriverPattern read_driver_pattern(const std::string& target, const std::string& configured_ns, const Session& session) {
  const std::size_t colon = target.find(':');
  DriverPattern pattern{configured_ns.empty() ? session.default_namespace : configured_ns, target};
  if (colon != std::string::npos) pattern = {target.substr(0, colon), target.substr(colon + 1)};
  if (pattern.glob.empty()) throw BadInput(fmt::format("\"{}\" is not a submission ID such as etl:pi-*", target));
  check_namespace(pattern.ns);
  return pattern;
}

bool matches(const DriverPattern& pattern, const std::string& pod_name) {
  return fnmatch(pattern.glob.c_str(), pod_name.c_str(), 0) == 0;
}

std::map<std::string, Json> find_drivers(Session& session, const DriverPattern& pattern) {
  std::map<std::string, Json> drivers;
  session.list({core_collection(pattern.ns, "pods"), "spark-role%3Ddriver", false, [&](const Json& pod) {
                  if (matches(pattern, object_name(pod))) drivers[object_name(pod)] = pod;
                }});
  return drivers;
}

}  // namespace

spark::Application resolve_or_exec_spark(const spark::Arguments& arguments) {
  spark::Application application = spark::resolve(arguments, spark::Host::local());
  if (arguments.action == spark::Arguments::Action::version) return application;
  if (!application.on_kubernetes) handoff::exec_spark(application, arguments);
  for (const std::string& warning : application.warnings) log::warning(harmless(warning));
  return application;
}

Json submit(const spark::Arguments& arguments, const spark::Application& application, const SubmitObserver& observer) {
  Session session(connection_from(arguments, application));
  if (arguments.verbose) log::info("Submitting " + harmless(to_text(application.job.details)));
  const SubmitRequest request = submit_request(session, application, {"cli"});
  if (arguments.dry_run) return spark::redacted(preview_plan(session, request), application);
  CommandEngine command(session, journal_path(arguments.journal), examiner_for(arguments.log_tail),
                        pod_access_review(request.job.ns, "patch"));
  submit_in_order(session, command, {{"", request}}, observer);
  return nullptr;
}

void list_drivers(const spark::Arguments& arguments, const spark::Application& application,
                  const std::function<void(const Json&, const std::string&)>& on_driver) {
  Session session(connection_from(arguments, application));
  const auto drivers = find_drivers(session, read_driver_pattern(arguments.target, application.job.ns, session));
  if (drivers.empty()) log::info("No applications found.");
  for (const auto& [name, pod] : drivers) on_driver(pod, driver_container_of(pod));
}

void kill_drivers(const spark::Arguments& arguments, const spark::Application& application) {
  Session session(connection_from(arguments, application));
  const DriverPattern pattern = read_driver_pattern(arguments.target, application.job.ns, session);
  const std::filesystem::path journal = journal_path(arguments.journal);
  const auto drivers = find_drivers(session, pattern);
  CommandEngine command(session, journal, examiner_for(arguments.log_tail));
  // A submission that was interrupted before its pod was created would otherwise be resumed.
  const auto unfinished = session.await<std::vector<Submission>>([&](const Callback<std::vector<Submission>>& done) {
    command.engine().journal.find({.cluster = session.cluster, .namespaces = {pattern.ns}, .unfinished = true}, done);
  });

  std::map<std::string, CancelTarget> by_id;
  const auto add = [&](const Identity& identity, int attempt) {
    CancelTarget& target = by_id[identity.id];
    target = {identity, std::max(target.last_attempt.value_or(0), attempt)};
  };
  for (const Submission& record : unfinished) {
    if (matches(pattern, record.pod_name)) add(identity_of(record), record.attempt);
  }
  for (const auto& [name, pod] : drivers) {
    const std::string id = annotation_of(pod, annotation::id);
    if (view_driver(pod).ending) {
      log::info(fmt::format("The driver in {} has ended, and is left alone.", name));
      continue;
    }
    const auto record = std::bind_front(foreign::record_for_cancel, std::ref(command.engine()), pod);
    const Identity identity =
        id.empty() ? session.await<Identity>(record) : Identity{pattern.ns, id, label_of(pod, label::id)};
    add(identity, attempt_of(pod));
  }
  if (drivers.empty() && by_id.empty()) log::info("No applications found.");
  if (by_id.empty()) return;

  std::vector<CancelTarget> targets;
  targets.reserve(by_id.size());
  for (const auto& [id, target] : by_id) targets.push_back(target);
  const auto results = cancel_all(session, command.engine(), targets, application.kill_grace);
  for (const Result<Outcome>& result : results) {
    if (result) log::info(fmt::format("{} is {}.", result->record.pod_name, name_of(result->record.state)));
  }
  for (const Result<Outcome>& result : results) {
    if (!result) throw Failure(result.error());
    if (result->unsettled) throw unsettled_failure(*result);
  }
}

}  // namespace relight::app

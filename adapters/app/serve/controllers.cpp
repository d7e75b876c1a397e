#include "adapters/app/serve/controllers.hpp"

#include <fmt/format.h>

#include "adapters/app/serve/operator_metrics.hpp"
#include "adapters/base/crypto.hpp"
#include "adapters/base/duration.hpp"
#include "adapters/base/identity.hpp"
#include "adapters/base/log.hpp"
#include "adapters/manifest/cluster/cluster_objects.hpp"
#include "adapters/manifest/cron.hpp"
#include "adapters/manifest/ingress_url.hpp"
#include "adapters/manifest/resource.hpp"
#include "adapters/spark/validation.hpp"
#include "engine/controllers/application/controller.hpp"
#include "engine/controllers/quota/controller.hpp"
#include "engine/controllers/schedule/controller.hpp"
#include "engine/controllers/spark_cluster/controller.hpp"
#include "engine/controllers/submissions/retention.hpp"

namespace relight::app {
namespace {

RecoveryOptions with_reports(RecoveryOptions options, api::Metrics& metrics) {
  options.on_outcome = [&metrics](State before, const Outcome& outcome) {
    const Submission& record = outcome.record;
    const bool was_interrupted =
        !is_foreign(record) && before != State::queued && (is_unreleased(before) || before == State::rolling_back);
    if (was_interrupted && !needs_owner(record))
      metrics.recoveries.Add({{"state", std::string(name_of(record.state))}}).Increment();
    log::write(outcome.unsettled ? log::Level::warning : log::Level::info, describe_recovery(before, outcome),
               {{"namespace", record.ns}, {"id", record.id}});
  };
  options.on_repair = [&metrics](const std::string& kind) { metrics.repairs.Add({{"kind", kind}}).Increment(); };
  return options;
}

void log_cluster_transition(const spark_cluster::Transition& transition) {
  using spark_cluster::Phase;
  const Phase phase = transition.verdict.phase;
  log::write(phase == Phase::failed || phase == Phase::scheduling_failure ? log::Level::warning : log::Level::info,
             transition.verdict.message,
             {{"namespace", transition.ns}, {"spark_cluster", transition.name}, {"state", name_of(phase)}});
}

spark_cluster::Controller::Options cluster_options(const RecoveryOptions& recovery, api::Metrics& metrics) {
  auto& census = prometheus::BuildGauge()
                     .Name("relight_spark_clusters")
                     .Help("SparkClusters that this daemon reconciles, by state")
                     .Register(metrics.registry);
  for (const char* state : spark_cluster::phase_names) census.Add({{"state", state}});
  return {.namespaces = recovery.namespaces,
          .render = manifest::cluster::render,
          .on_transition = log_cluster_transition,
          .on_count = [&census](spark_cluster::Phase phase, int change) {
            census.Add({{"state", name_of(phase)}}).Increment(change);
          }};
}

Millis wait_for_quota_of(const ServeFlags& flags) {
  return parse_duration(flags.wait_for_quota.value_or("1h"), "--wait-for-quota");
}

application::Controller::Options application_options(const ServeFlags& flags, const std::string& server, Clock& clock,
                                                     api::Metrics& metrics) {
  const manifest::SiteOptions site{flags.site.ingress_url_format, flags.site.ingress_class_name,
                                   flags.site.kube_scheduler_names, wait_for_quota_of(flags)};
  const auto render = [site, server](const Json& resource, const application::RunNames& names, Instant now) {
    auto [job, plan, warnings, ui] =
        manifest::render_resource(resource, {names.app_id, names.pod_name, names.submission}, site, server, now);
    return application::RenderedRun{std::move(job), std::move(plan), std::move(warnings), std::move(ui)};
  };
  const auto count = [counts = std::make_shared<OperatorMetrics>(metrics.registry), &clock](
                         const Json& resource, const std::optional<Json>& before, const std::optional<Json>& after) {
    counts->count(resource, before, after, clock.now().on_server());
  };
  return {{render, sha256_hex, id_label}, count};
}

LeaderElection::Options lease_options(const std::string& lease) {
  const std::size_t slash = lease.find('/');
  if (slash == lease.npos) throw BadInput("--lease must be NAMESPACE/NAME");
  LeaderElection::Options options{lease.substr(0, slash), lease.substr(slash + 1),
                                  fmt::format("relight_{}_{}", actor_name(), random_hex(8)), log::info};
  spark::check_dns_label(options.ns, "the namespace of --lease");
  spark::check_dns_subdomain(options.name, "the name of --lease");
  return options;
}

}  // namespace

void check_controller_flags(const ServeFlags& flags) {
  const SiteFlags& site = flags.site;
  if (!flags.applications &&
      !(site.ingress_url_format.empty() && site.ingress_class_name.empty() && site.kube_scheduler_names.empty()))
    throw BadInput("--ingress-url-format, --ingress-class-name and --kube-scheduler-names need --applications");
  if (!site.ingress_url_format.empty())
    manifest::IngressUrl(site.ingress_url_format, "--ingress-url-format", "a", "a").whole("a");
  if (flags.wait_for_quota && !flags.applications)
    throw BadInput("--wait-for-quota needs --applications; a request gives spark.relight.waitForQuota");
  wait_for_quota_of(flags);
  if (!flags.lease) return;
  if (!flags.applications && !flags.spark_clusters) throw BadInput("--lease needs --applications or --spark-clusters");
  lease_options(*flags.lease);
}

void add_daemon_controllers(Manager& manager, Engine& engine, RecoverySettings settings, const ServeFlags& flags,
                            const std::string& server, api::Metrics& metrics) {
  settings.options = with_reports(std::move(settings.options), metrics);
  if (flags.lease) manager.use_lease(lease_options(*flags.lease));
  manager.add<quota::Controller>(
      engine, quota::Controller::Options{true, settings.options.namespaces, settings.options.on_outcome});
  add_controllers(manager, engine, settings, [&](RecoveryContext& recovery) {
    if (!flags.applications) return;
    manager.add<application::Controller>(recovery, application_options(flags, server, engine.clock, metrics));
    manager.add<schedule::Controller>(engine, settings.options.namespaces, manifest::read_timetable);
  });
  if (settings.retain) manager.add<submissions::Retention>(engine, settings.options, *settings.retain);
  if (flags.spark_clusters) manager.add<spark_cluster::Controller>(engine, cluster_options(settings.options, metrics));
}

}  // namespace relight::app

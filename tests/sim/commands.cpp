#include "tests/sim/commands.hpp"

#include "engine/controllers/application/controller.hpp"
#include "engine/controllers/foreign/controller.hpp"
#include "engine/controllers/quota/controller.hpp"
#include "engine/controllers/schedule/controller.hpp"
#include "engine/controllers/spark_cluster/controller.hpp"
#include "engine/controllers/submissions/controller.hpp"
#include "engine/submission/flows/flows.hpp"
#include "engine/submission/flows/submitter.hpp"
#include "tests/sim/application_workload.hpp"
#include "tests/sim/cluster_workload.hpp"
#include "tests/sim/progress.hpp"
#include "tests/sim/promises.hpp"

namespace relight::sim {
namespace {

Identity identity_for(const std::string& ns, const std::string& id) { return {ns, id, "hash-of-" + ns + "-" + id}; }

// A resource's unreleased run is rightly left to its controller.
void gives_up(Process& process, Millis began) {
  if (process.witness.facts.is_about_applications) return;
  process.witness.judge(check_giving_up(process.witness.truth(), process.party, began));
}

void report(Process& process, Millis began, const Result<Outcome>& outcome) {
  if (!outcome) {
    process.world.say(process.party.name, "reports: {}", outcome.error().message);
    if (outcome.error().kind == Error::Kind::unsettled || outcome.error().overloaded) gives_up(process, began);
    return;
  }
  process.world.say(process.party.name, "reports {}: {}", name_of(outcome->record.state),
                    outcome->unsettled.value_or(outcome->record.cause.message));
  process.witness.judge(check_outcome(process.witness.truth(), outcome->record));
  if (outcome->unsettled) gives_up(process, began);
}

void take_on(Process& process, const char* verb, const Mandate& mandate) {
  process.party.mandate = mandate;
  process.world.say(process.party.name, "{} [{}]{}{}{}, with a grace of {} ms and a window of {} ms", verb,
                    fmt::join(mandate.namespaces, ", "), mandate.gates ? " --repair=gates" : "",
                    mandate.orphans ? " --repair=orphans" : "",
                    mandate.delete_ended_after ? " --delete-ended-after" : "", mandate.grace.count(),
                    mandate.resume_window.count());
}

Manager& manager_for(Process& process, Manager::Mode mode, const Mandate& mandate) {
  auto& manager = process.run<Manager>(
      mode, [&process](const std::string& text) { process.world.say(process.party.name, "warns: {}", text); });
  if (mandate.spark_clusters) {
    manager.add<spark_cluster::Controller>(
        process.engine(),
        spark_cluster::Controller::Options{mandate.namespaces, render_cluster, [](const spark_cluster::Transition&) {},
                                           [](spark_cluster::Phase, int) {}});
    return manager;
  }
  const RecoveryOptions options{.namespaces = mandate.namespaces,
                                .watched = mandate.namespaces,
                                .resume_window = mandate.resume_window,
                                .delete_ended_after = mandate.delete_ended_after};
  if (manager.runs_for_ever())
    manager.add<quota::Controller>(process.engine(), quota::Controller::Options{true, mandate.namespaces});
  auto& recovery = manager.add<RecoveryContext>(process.engine(), options);
  manager.add<submissions::Controller>(recovery);
  if (mandate.lease) manager.use_lease({the_namespace, "lock", process.party.name});
  if (mandate.applications) {
    manager.add<application::Controller>(recovery, application::Controller::Options{application_tools()});
    manager.add<schedule::Controller>(process.engine(), mandate.namespaces, model_timetable);
  }
  manager.add<foreign::Controller>(recovery, foreign::RepairPolicy{mandate.gates, mandate.orphans, mandate.grace});
  return manager;
}

// As the real one does, it stops once it cannot commit.
void exit_if_journal_fails(Process& process) {
  process.if_alive_after(std::chrono::seconds(1), [&] {
    process.engine().journal.failure() ? process.end("exits") : exit_if_journal_fails(process);
  });
}

}  // namespace

std::function<void()> submit(Process& process, const Workload& workload, const Job& job, bool wait, const Done& done) {
  const std::string id = job.id.value_or("unnamed");
  const Millis began = process.world.agenda.now();
  Facts& facts = process.witness.facts;
  process.party.submits = true;
  ++process.party.open_requests;
  // A fixed pod name is wanted by every id.
  if (!facts.wanted.insert(job.ns + "/" + workload.pod_name(id, 1)).second) facts.contested.insert(job.ns);
  process.world.say(process.party.name, "submits {}/{} with {}{}{}", job.ns, id, job.settings_digest,
                    wait ? ", and waits" : "", job.rerun == Rerun::never ? "" : ", as a rerun");
  const Millis window = process.world.dice.percent(20) ? std::chrono::seconds(5) : default_resume_window;
  const bool is_request = process.party.mandate && job.wait_for_quota > Millis(0);
  if (job.wait_for_quota > Millis(0) && !is_request) {
    process.run<Manager>(Manager::Mode::for_ever, [](const std::string& /*warning*/) {})
        .add<quota::Controller>(process.engine(), quota::Controller::Options{});
  }
  SubmitRequest request{
      job, identity_for(job.ns, id), {"cluster", process.party.name, is_request ? api_origin : "cli", window}, wait};
  request.render = [&, id, ns = job.ns](int attempt, const std::optional<std::string>& app_id,
                                        const Callback<Plan>& rendered) {
    const std::string app = app_id.value_or(fmt::format("app-{}", facts.plans.size() + 1));
    rendered(facts.plans[app] = workload.render(id, attempt, app, ns));
  };
  auto& submitter = process.run<Submitter>(std::move(request), [&, began, done](const Result<Submitted>& submitted) {
    report(process, began, submitted.map([](const Submitted& its) { return its.outcome; }));
    --process.party.open_requests;
    done();
  });
  submitter.begin();
  return [&] {
    process.party.is_interrupted = true;
    process.engine().active.interrupt("SIGTERM");
    submitter.interrupt();
  };
}

void cancel(Process& process, const std::string& ns, const std::string& id, const Done& done) {
  process.world.say(process.party.name, "cancels {}/{}", ns, id);
  const Millis began = process.world.agenda.now();
  ++process.party.open_requests;
  cancel_submission(process.engine(), identity_for(ns, id), {}, [&, began, done](const Result<Outcome>& outcome) {
    report(process, began, outcome);
    if (outcome && !outcome->unsettled && !process.witness.facts.is_about_applications)
      process.witness.judge(check_cancel(process.witness.truth(), outcome->record, began));
    --process.party.open_requests;
    done();
  });
}

void wait(Process& process, const std::string& ns, const std::string& id, const Done& done) {
  process.world.say(process.party.name, "waits for {}/{}", ns, id);
  const Millis began = process.world.agenda.now();
  wait_for_submission(process.engine(), identity_for(ns, id), {}, [&, began, done](const Result<Outcome>& outcome) {
    report(process, began, outcome);
    done();
  });
}

void recover(Process& process, const Mandate& mandate, const Done& done) {
  take_on(process, "recovers", mandate);
  manager_for(process, Manager::Mode::single_pass, mandate).start([&process, done](int failures) {
    if (failures > 0) gives_up(process, process.party.born_at);
    done();
  });
}

void serve(Process& process, const Mandate& mandate) {
  take_on(process, "serves", mandate);
  manager_for(process, Manager::Mode::for_ever, mandate).start();
  exit_if_journal_fails(process);
}

}  // namespace relight::sim

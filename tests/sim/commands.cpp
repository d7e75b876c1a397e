#include "tests/sim/commands.hpp"

#include "engine/run/cancel.hpp"
#include "engine/run/recovery.hpp"
#include "engine/run/submitter.hpp"
#include "engine/run/supervisor.hpp"
#include "engine/run/wait.hpp"
#include "tests/sim/promises.hpp"

namespace relight::sim {
namespace {

Identity identity_for(const std::string& id) { return {the_namespace, id, "hash-of-" + id}; }
Truth truth_for(Process& process) { return {process.world.api, process.witness.facts}; }

void report(Process& process, const Result<Outcome>& outcome) {
  if (!outcome) return process.world.say(process.party.name, "reports: {}", outcome.error().message);
  process.world.say(process.party.name, "reports {}: {}", name_of(outcome->record.state),
                    outcome->unsettled.value_or(outcome->record.reason));
  process.witness.judge(check_outcome(truth_for(process), outcome->record));
}

RecoveryOptions recovery_for(Process& process, bool deletes_orphans) {
  return {.namespaces = {the_namespace},
          .repairs = {.orphans = deletes_orphans, .grace = Millis(0)},
          .on_warning = [&](const std::string& text) { process.world.say(process.party.name, "warns: {}", text); }};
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
  process.party.submits = true;
  process.world.say(process.party.name, "submits {} with {}{}{}", id, job.settings_digest, wait ? ", and waits" : "",
                    job.rerun == Rerun::never ? "" : ", as a rerun");
  const Millis window = process.world.dice.percent(20) ? std::chrono::seconds(5) : default_resume_window;
  SubmitRequest request{job, identity_for(id), {"cluster", process.party.name, "cli", window}, wait};
  request.render = [&, id](int attempt, const std::optional<std::string>& app_id, const Callback<Plan>& rendered) {
    auto& plans = process.witness.facts.plans;
    const std::string app = app_id.value_or(fmt::format("app-{}", plans.size() + 1));
    rendered(plans[app] = workload.render(id, attempt, app));
  };
  auto& submitter = process.run<Submitter>(std::move(request), [&, done](const Result<Submitted>& submitted) {
    report(process, submitted.map([](const Submitted& its) { return its.outcome; }));
    done();
  });
  submitter.begin();
  return [&] {
    process.engine().runner.interrupt("SIGTERM");
    submitter.interrupt();
  };
}

void cancel(Process& process, const std::string& id, const Done& done) {
  process.world.say(process.party.name, "cancels {}", id);
  const Millis began = process.world.agenda.now();
  cancel_submission(process.engine(), identity_for(id), {}, [&, began, done](const Result<Outcome>& outcome) {
    report(process, outcome);
    if (outcome && !outcome->unsettled) process.witness.judge(check_cancel(truth_for(process), outcome->record, began));
    done();
  });
}

void wait(Process& process, const std::string& id, const Done& done) {
  process.world.say(process.party.name, "waits for {}", id);
  wait_for_submission(process.engine(), identity_for(id), {}, [&, done](const Result<Outcome>& outcome) {
    report(process, outcome);
    done();
  });
}

void recover(Process& process, bool deletes_orphans, const Done& done) {
  process.world.say(process.party.name, "recovers{}", deletes_orphans ? ", with --repair=orphans" : "");
  const RecoveryOptions options = recovery_for(process, deletes_orphans);
  process.run<Recovery>(options, options.namespaces, [done](const Result<RecoveryReport>&) { done(); }).begin();
}

void serve(Process& process, bool deletes_orphans) {
  process.world.say(process.party.name, "serves{}", deletes_orphans ? ", with --repair=orphans" : "");
  process.run<Supervisor>(recovery_for(process, deletes_orphans)).begin();
  exit_if_journal_fails(process);
}

}  // namespace relight::sim

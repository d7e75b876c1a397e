#include "adapters/cli/serve_backend.hpp"

#include <utility>

#include "adapters/api/metered_ports.hpp"
#include "adapters/base/identity.hpp"
#include "adapters/base/log.hpp"
#include "adapters/cli/recovery_options.hpp"
#include "adapters/cli/rendering.hpp"
#include "adapters/cli/serve_dry_run.hpp"
#include "engine/run/cancel.hpp"
#include "engine/run/submitter.hpp"
#include "store/sqlite_journal.hpp"

namespace relight::cli {
namespace {

// The Kubeflow operator soon gives an id up, and comes back with another.
constexpr Millis rest_resume_window = std::chrono::seconds(30);

api::Answer answer_of(Outcome outcome, bool is_repeat) {
  const Refusal refusal = outcome.refusal.value_or(Refusal());
  return {.record = std::move(outcome.record),
          .unsettled = std::move(outcome.unsettled),
          .is_repeat = is_repeat,
          .refused_with = refusal.overloaded ? 429 : refusal.status,
          .pod_refused = refusal.of_pod};
}

RecoveryOptions with_reports(RecoveryOptions options, api::Metrics& metrics) {
  options.on_outcome = [&metrics](State before, const Outcome& outcome) {
    const Submission& record = outcome.record;
    const bool was_interrupted = !is_foreign(record) && (is_unreleased(before) || before == State::rolling_back);
    if (was_interrupted && !needs_owner(record))
      metrics.recoveries.Add({{"state", std::string(name_of(record.state))}}).Increment();
    log::write(outcome.unsettled ? log::Level::warning : log::Level::info, describe_recovery(before, outcome),
               {{"namespace", record.ns}, {"id", record.id}});
  };
  options.on_repair = [&metrics](const std::string& kind) { metrics.repairs.Add({{"kind", kind}}).Increment(); };
  return options;
}

}  // namespace

struct ServeBackend::Task {
  Task(Session& session, spark::Application given) : application(std::move(given)), rendering(session, application) {}

  spark::Application application;
  Rendering rendering;
  std::optional<Submitter> submitter;
  Subscription removal;
};

ServeBackend::ServeBackend(Session& session, const std::filesystem::path& journal, RecoveryOptions recovery,
                           api::Metrics& metrics)
    : session_(session),
      cluster_(api::metered(session.client, metrics)),
      journal_(api::metered(store::open_journal(journal), metrics)),
      audit_(journal),
      journal_thread_(session.loop),
      audit_thread_(session.loop),
      engine_({session.loop, *cluster_, *journal_, journal_thread_}, session.cluster, actor_name()),
      supervisor_(engine_, with_reports(std::move(recovery), metrics)) {
  supervisor_.begin();
}

ServeBackend::~ServeBackend() = default;

void ServeBackend::submit(api::Order order, Callback<api::Answer> done) {
  const std::uint64_t number = ++last_task_;
  Task& task = *(tasks_[number] = std::make_unique<Task>(session_, std::move(order.application)));
  auto finish = [this, &task, number, done = std::move(done)](Result<Submitted> result) {
    task.removal = engine_.clock.after(Millis(0), [this, number] { tasks_.erase(number); });
    // The engine reports a release that it could not journal, but a reply promises that the outcome is on disk.
    if (const auto& failed = engine_.journal.failure()) return done(tl::unexpected(*failed));
    if (!result) return done(tl::unexpected(result.error()));
    done(answer_of(std::move(result->outcome), result->is_repeat));
  };

  const std::string& ns = task.application.job.ns;
  const std::string& id = order.id;
  SubmitRequest request{
      task.application.job, {ns, id, id_label(ns, id)}, {engine_.cluster, order.actor, "api", rest_resume_window}};
  request.render = task.rendering.renderer_for(request.identity);
  request.progress.on_warning = [ns, id](const std::string& warning) {
    log::write(log::Level::warning, warning, {{"namespace", ns}, {"id", id}});
  };
  if (order.dry_run) return dry_run(engine_, std::move(request), std::move(finish));
  task.submitter.emplace(engine_, std::move(request), std::move(finish)).begin();
}

void ServeBackend::cancel(const std::string& ns, const std::string& id, const std::string& actor,
                          Callback<std::optional<api::Answer>> done) {
  find_latest(
      engine_, {ns, id, id_label(ns, id)}, false, [this, actor, done = std::move(done)](const Result<Latest>& latest) {
        if (!latest) return done(tl::unexpected(latest.error()));
        if (!latest->current()) return done(std::nullopt);
        cancel_submission(engine_, identity_of(*latest->current()), {.actor = actor}, [done](Result<Outcome> outcome) {
          outcome ? done(answer_of(std::move(*outcome), false)) : done(tl::unexpected(outcome.error()));
        });
      });
}

template <class T>
void ServeBackend::read_audit(std::function<T(store::Audit&)> query, Callback<T> done) {
  auto result = std::make_shared<Result<T>>();
  audit_thread_.post(
      [this, result, query = std::move(query)] {
        try {
          *result = query(audit_);
        } catch (const JournalError& error) {
          *result = fail(Error::Kind::failed, error.what());
        }
      },
      [result, done = std::move(done)] { done(std::move(*result)); });
}

void ServeBackend::find(Query query, Callback<std::vector<Submission>> done) {
  query.cluster = engine_.cluster;
  read_audit<std::vector<Submission>>([query = std::move(query)](store::Audit& audit) { return audit.find(query); },
                                      std::move(done));
}

void ServeBackend::count(Callback<api::Backlog> done) {
  const auto take_census = [cluster = engine_.cluster](store::Audit& audit) {
    const auto census = audit.census(cluster);
    return api::Backlog{census.unfinished, census.oldest_unsettled};
  };
  read_audit<api::Backlog>(take_census, std::move(done));
}

std::optional<std::string> ServeBackend::failure() const {
  const std::optional<Error>& error = engine_.journal.failure();
  return error ? std::optional(error->message) : std::nullopt;
}

}  // namespace relight::cli

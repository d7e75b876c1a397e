#include "adapters/app/serve/backend.hpp"

#include <utility>

#include "adapters/api/metered_ports.hpp"
#include "adapters/app/submit.hpp"
#include "adapters/base/identity.hpp"
#include "adapters/base/log.hpp"
#include "engine/submission/flows/flows.hpp"
#include "store/sqlite_journal.hpp"

namespace relight::app {
namespace {

// How long a history call may wait for its turn, and how long each of its reads may take.
constexpr Millis history_timeout = std::chrono::seconds(10);

Result<void> probe_write_lock(store::LockFile& locks) {
  try {
    if (const auto holder = locks.find_stall()) return fail(Error::Kind::failed, *holder);
    return {};
  } catch (const JournalError& error) {
    return fail(Error::Kind::failed, error.what());
  }
}

api::SubmissionResult result_of(Outcome outcome, bool is_repeat) {
  const Refusal refusal = outcome.refusal.value_or(Refusal());
  return {.record = std::move(outcome.record),
          .unsettled = std::move(outcome.unsettled),
          .is_repeat = is_repeat,
          .refused_with = refusal.overloaded ? 429 : refusal.status,
          .pod_refused = refusal.of_pod,
          .waiting_for = std::move(outcome.waiting_for)};
}

}  // namespace

DaemonBackend::DaemonBackend(Session& session, const std::filesystem::path& journal, api::Metrics& metrics)
    : session_(session),
      cluster_(api::metered(session.client, metrics)),
      journal_(store::open_journal(journal, std::bind_front(api::count_commit, std::ref(metrics)))),
      audit_(journal, session.cluster),
      locks_(journal, store::LockFile::Access::look),
      write_lock_poller_(
          session.loop, std::chrono::seconds(1), [this] { return probe_write_lock(locks_); },
          [this](const Result<void>& lock) { on_write_lock(lock); }),
      history_(journal, session.cluster, history_timeout),
      journal_thread_(session.loop),
      audit_thread_(session.loop),
      history_thread_(session.loop),
      logs_(*cluster_, history_, history_thread_),
      engine_({session.loop, *cluster_, *journal_, journal_thread_}, session.cluster, actor_name()),
      manager_(engine_, Manager::Mode::for_ever, log::warning) {}

void DaemonBackend::submit(api::ParsedSubmit parsed, Callback<api::SubmissionResult> done) {
  const std::uint64_t number = ++last_call_;
  SubmitCall& call = calls_[number];
  auto finish = [this, &call, number, done = std::move(done)](Result<Submitted> result) {
    call.removal = engine_.clock.after(Millis(0), [this, number] { calls_.erase(number); });
    // The engine reports a release that it could not journal, but a reply promises that the outcome is on disk.
    if (const auto& failed = engine_.journal.failure()) return done(tl::unexpected(*failed));
    if (!result) return done(tl::unexpected(result.error()));
    done(result_of(std::move(result->outcome), result->is_repeat));
  };

  SubmitRequest request =
      submit_request(session_, std::move(parsed.application), {api_origin, parsed.actor, parsed.id});
  request.progress.on_warning = [ns = request.job.ns, id = parsed.id](const std::string& warning) {
    log::write(log::Level::warning, warning, {{"namespace", ns}, {"id", id}});
  };
  request.caller.kubernetes_user = parsed.kubernetes_user;
  request.dry_run = parsed.dry_run;
  request.first_plan = std::move(parsed.first_plan);
  call.submitter.emplace(engine_, std::move(request), std::move(finish)).begin();
}

void DaemonBackend::cancel(const std::string& ns, const std::string& id, const std::string& actor,
                           Callback<std::optional<api::SubmissionResult>> done) {
  find_latest(
      engine_, {ns, id, id_label(ns, id)}, false, [this, actor, done = std::move(done)](const Result<Latest>& latest) {
        if (!latest) return done(tl::unexpected(latest.error()));
        if (!latest->current()) return done(std::nullopt);
        cancel_submission(engine_, identity_of(*latest->current()), {.actor = actor}, [done](Result<Outcome> outcome) {
          outcome ? done(result_of(std::move(*outcome), false)) : done(tl::unexpected(outcome.error()));
        });
      });
}

void DaemonBackend::find(Query query, Callback<std::vector<Submission>> done) {
  run_on(
      audit_thread_, Error::Kind::failed, [this, query = std::move(query)] { return audit_.find(query); },
      std::move(done));
}

void DaemonBackend::list_namespaces(Callback<std::vector<std::string>> done) {
  run_on(
      audit_thread_, Error::Kind::failed, [this] { return audit_.namespaces(); }, std::move(done));
}

void DaemonBackend::count(Callback<Census> done) {
  run_on(
      audit_thread_, Error::Kind::failed, [this] { return audit_.census(); }, std::move(done));
}

void DaemonBackend::read_history(api::HistoryCall call, Callback<http::Response> done) {
  using std::chrono::steady_clock;
  const auto answer = [this, call = std::move(call),
                       deadline = steady_clock::now() + history_timeout]() -> Result<http::Response> {
    if (steady_clock::now() < deadline) return call(history_);
    return tl::unexpected(Error{.message = "other questions about history have kept it busy", .overloaded = true});
  };
  run_on(history_thread_, Error::Kind::failed, answer, std::move(done));
}

Result<void> DaemonBackend::check_journal() const {
  if (const auto& failed = engine_.journal.failure()) return tl::unexpected(*failed);
  return {};
}

void DaemonBackend::on_write_lock(const Result<void>& lock) {
  if (!lock && (write_lock_ || write_lock_.error().message != lock.error().message))
    log::write(log::Level::warning, "not ready", {{"reason", lock.error().message}});
  if (lock && !write_lock_) log::info("the journal takes commits again");
  write_lock_ = lock;
}

}  // namespace relight::app

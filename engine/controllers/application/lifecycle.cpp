#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/controllers/application/machine.hpp"
#include "engine/k8s/objects.hpp"
#include "engine/k8s/requests.hpp"

// The life of a SparkApplication of either dialect, in the order in which it happens.
//
// As in the submission protocol, a phase's function runs from its top after every event, and an action in it returns
// false while it waits. Each move is one write of the status, which applies only to the version that it was decided on.
namespace relight::application {
namespace {

constexpr const char* apaches_finalizer = "sparkapplications.spark.apache.org/finalizer";
// For the journal to take in an end, with its exception and its log. A full disk must not hold the status up for ever.
constexpr Millis row_patience = std::chrono::seconds(20);

// Where only the gate was refused, the next start does without it. One that keeps its place goes back to the queue.
bool was_refused(const Submission& row) {
  using enum Cause::Code;
  return !row.gate_failed && !row.keeps_place() &&
         ((row.cause.code >= quota && row.cause.code <= name_taken) || row.cause.code == missing_mount);
}

// "out_of_memory: the driver exited with 137 (OOMKilled); raise spark.driver.memoryOverhead"
std::string describe_end(const Submission& row) {
  const Diagnosis* diagnosis = row.diagnosis();
  if (!diagnosis || row.state == State::cancelled) return row.cause.message;
  const bool has_advice = !diagnosis->next.empty() && diagnosis->next.find('{') == std::string_view::npos &&
                          row.cause.code != Cause::Code::application_error;
  return fmt::format("{}: {}{}{}", diagnosis->cause, row.cause.message, row.error().empty() ? "" : ": " + row.error(),
                     has_advice ? fmt::format("; {}", diagnosis->next) : "");
}

// A start that could not be made is as unsettled as one that was given up.
Outcome outcome_of(const ErrandResult& start) {
  return start ? start->value_or(Outcome()) : Outcome{.unsettled = start.error().message};
}

End::Kind kind_of_end(State state, Cause::Code code) {
  if (state == State::succeeded) return End::Kind::succeeded;
  return code == Cause::Code::evicted ? End::Kind::evicted : End::Kind::failed;
}

}  // namespace

void ApplicationMachine::reconcile() {
  if (trouble_) return back_off(*std::exchange(trouble_, std::nullopt));
  if (errand_) return;
  holdup_.clear();
  if (standing_.phase != Phase::submitted) {
    pods_.forget_deleted_drivers();
    pods_.forget_deleted_executors();
  }
  if (is_terminating(resource())) return when_deleted();
  note_operators_spec();
  // A run that has ended is not to be run again for a suspension that came too late, so that phase looks first.
  if (standing_.phase != Phase::submitted && turn_aside()) return;
  switch (standing_.phase) {
    case Phase::unsubmitted: return when_unsubmitted();
    case Phase::submitted: return when_submitted();
    case Phase::ended: return when_ended();
    case Phase::invalidating:
      if (remove_drivers(Spare::nothing, "an edit of its SparkApplication")) enter(Phase::unsubmitted);
      return;
    case Phase::suspending:
      if (remove_drivers(Spare::nothing, "the suspension of its SparkApplication") &&
          remove_companions(Companions::of_earlier_runs))
        enter(Phase::suspended);
      return;
    case Phase::suspended:
      if (!standing_.is_suspended) return enter(Phase::unsubmitted);
      if (has_cached_driver(std::bind_front(&ApplicationMachine::is_its_own, this)))
        remove_drivers(Spare::nothing, "the suspension of its SparkApplication");
      return;
    case Phase::retained:
    case Phase::finished: return when_over();
  }
}

// True if a cancel, an edit or a suspension comes before whatever the phase would do.
bool ApplicationMachine::turn_aside() {
  const Phase phase = standing_.phase;
  const bool will_run = phase != Phase::retained && phase != Phase::finished &&
                        (phase != Phase::ended || standing_.sequel == Sequel::restart);
  if (!standing_.cancelled_by.empty()) {
    // An edit since the cancel asks for a new run.
    const std::string& generation = annotation_of(resource(), annotation::cancelled_generation);
    const bool is_revoked = !will_run && is_edited() && generation != std::to_string(generation_of(resource()));
    if (will_run) when_cancelled();
    if (is_revoked)
      patch_metadata(
          {{"annotations", {{annotation::cancelled_by, nullptr}, {annotation::cancelled_generation, nullptr}}}});
    return will_run || is_revoked;
  }
  if (standing_.is_suspended && will_run && phase != Phase::suspending && phase != Phase::suspended) {
    enter(Phase::suspending);
    return true;
  }
  if (!is_edited()) return false;
  enter(Phase::invalidating);
  return true;
}

void ApplicationMachine::when_unsubmitted() {
  for (const auto& [uid, pod] : pods_.drivers) {
    if (is_unnamed_run(pod)) return name_driver({pod.app_id, pod.submission, pod.name}, pod.view.created_at);
  }
  const auto is_in_the_way = [this, next = next_run()](const DriverPod& pod) {
    return pod.app_id != next.app_id && (is_its_own(pod) || (!pod.owner_uid.empty() && pod.name == next.pod_name));
  };
  if (has_cached_driver(is_in_the_way) && !remove_drivers(Spare::the_next_run, "the next run of its SparkApplication"))
    return;
  if (standing_.due && !has_reached(*standing_.due)) return;
  const bool may_be_in_the_way = !standing_.serial.empty() || has_met_a_namesake_;
  if (!may_be_in_the_way || remove_companions(Companions::of_earlier_runs)) start_run();
}

// When all goes well the run's own submission writes the status, between the pod's creation and its release.
void ApplicationMachine::start_run() {
  const RunNames names = next_run();
  const auto result = start(names);
  if (!result) return;
  const Outcome outcome = outcome_of(*result);
  const Submission& row = outcome.record;
  if (row_in(*result) && row.state == State::queued) return wait_in_queue(outcome);
  if (!is_fresh()) return;
  if (!*result && result->error().kind == Error::Kind::bad_input)
    return end({End::Kind::refused, "invalid: " + result->error().message, true, names.submission});
  if (row.released_at) return name_driver({names.app_id, names.submission, row.pod_name}, now_.on_server());
  if (!row.cancelled_by.empty()) return end({End::Kind::failed, describe_end(row), true, names.submission});

  bool is_refused = !outcome.unsettled && was_refused(row);
  if (is_refused && row.cause.code == Cause::Code::name_taken) {  // perhaps by what an earlier run has left
    const auto drivers = list_drivers();
    if (!drivers) return;
    is_refused = has_met_a_namesake_ && std::ranges::all_of(*drivers, &std::string::empty, &DriverPod::owner_uid);
  }
  if (is_refused) return end({End::Kind::refused, describe_end(row), false, names.submission});
  has_met_a_namesake_ |= row.cause.code == Cause::Code::name_taken;
  started_.reset();
  back_off(outcome.unsettled.value_or(row.cause.message));
}

// The status says nothing of it, since clients know no such state, and the wait is no attempt.
void ApplicationMachine::wait_in_queue(const Outcome& queued) {
  if (!queued.waiting_for.empty()) holdup_ = "it waits for " + queued.waiting_for;
  // Its row may be withdrawn by a daemon with an older view, or by a start of its deleted namesake.
  constexpr Millis between_looks = std::chrono::minutes(2);
  if (has_reached(queued.record.quota_wait->deadline)) {
    on_turn();
  } else if (!wait_for("its turn", between_looks)) {
    return;
  }
  waiting_ = {};
  started_.reset();
  start(next_run());
}

void ApplicationMachine::when_submitted() {
  std::optional<DriverPod> driver;
  for (const auto& [uid, pod] : pods_.drivers) {
    if (is_named(pod)) driver = pod;
  }
  if (!driver) {  // the watch may only be behind
    const auto drivers = list_drivers();
    if (!drivers) return;
    const auto found = std::ranges::find_if(*drivers, std::bind_front(&ApplicationMachine::is_named, this));
    if (found != drivers->end()) driver = *found;
  } else if (!driver->view.started && named_uid().empty() && driver->is_relights && !identify(*driver)) {
    return;
  }
  const bool has_ended = !driver || driver->is_deleted || driver->view.ending;
  if (!has_ended && (turn_aside() || !confirm_release(*driver) || gives_way_to_backlog(*driver))) return;

  // The journal knows what the pod does not say: the exception, a missing mount, a node that has died.
  static const std::optional<Submission> not_needed;
  const auto* row = has_ended || !driver->view.started || driver->is_leaving()
                        ? find_row(driver ? errand::FindRow{driver->name, driver->uid}
                                          : errand::FindRow{standing_.pod_name, named_uid(), standing_.app_id})
                        : &not_needed;
  if (!row) return;
  if (*row && is_final((*row)->state)) return record_end(driver, *row);
  if (!has_ended) return report_progress(*driver, *row);
  if ((!driver && !*row) || wait_for("the row of " + standing_.serial, row_patience)) record_end(driver, std::nullopt);
}

// The watch may still show an earlier pod of this run, which was withdrawn. Each pending driver is read after a
// restart, so this is no list, for which the API server goes through all of the namespace's pods.
bool ApplicationMachine::identify(DriverPod& driver) {
  const Reply* reply = read(core_collection(namespace_of(resource()), "pods") + "/" + driver.name);
  if (!reply || !reply->ok()) return reply != nullptr;
  DriverPod found(reply->body, dialect_.submission_label);
  if (!is_named(found)) return true;
  last_named_ = {standing_.submission, found.uid};
  driver = std::move(found);
  calls_.forget();
  return true;
}

// The process that named it may have died before the release. It is this attempt's driver even so.
bool ApplicationMachine::confirm_release(const DriverPod& driver) {
  if (standing_.releasing.empty() || driver.view.started || released_uid_ == driver.uid) return true;
  const auto result = start({driver.app_id, driver.submission, driver.name});
  if (!result) return false;
  if (!*result && result->error().kind == Error::Kind::bad_input) {  // an edit has made it so, and its plan is lost
    end({End::Kind::refused, "invalid: " + result->error().message, true});
    return false;
  }
  started_.reset();
  const Outcome outcome = outcome_of(*result);
  const Submission& row = outcome.record;
  if (row.pod_uid == driver.uid && row.released_at) released_uid_ = driver.uid;
  if (released_uid_ == driver.uid) return true;
  back_off(outcome.unsettled.value_or(row.cause.message));
  return false;
}

// What a driver waits for is soon out of date. While other runs wait to be submitted, one write tells of its release
// and its start together.
bool ApplicationMachine::gives_way_to_backlog(const DriverPod& driver) {
  constexpr Millis longest_delay = std::chrono::seconds(30);
  return starts_.has_backlog() && !standing_.releasing.empty() && !driver.view.started && !driver.is_leaving() &&
         !wait_for("the start of " + driver.uid, longest_delay);
}

void ApplicationMachine::report_progress(const DriverPod& driver, const std::optional<Submission>& row) {
  if (report_ && report_->version != version()) close_report();
  Observation seen{driver, executors_of(driver.app_id)};
  if (driver.view.why_pending) seen.why_pending = driver.view.why_pending->after(pending_opening).message;
  if (seen.why_pending.empty() && row && row->cause.is_pending()) seen.why_pending = row->cause.message;
  const std::string& ui = text_field(resource(), {"status", "driverInfo", "webUIServiceName"});
  if (!standing_.releasing.empty() && !ui.empty()) {
    const Reply* service = calls_.get(core_collection(namespace_of(resource()), "services") + "/" + name_for_url(ui));
    if (!service) return;
    seen.ui_ip = text_field(service->body, {"spec", "clusterIP"});
  }

  const Json status = dialect_.observing(resource(), seen, now_.on_server());
  if (status != field(resource(), {"status"}) && !seen.executors.empty() && !has_passed(next_report_)) return;
  if (!write_status(status)) {
    if (!report_) report_ = std::make_unique<Report>(Report{version(), status, pods_.deleted_executors()});
    return;
  }
  if (report_) close_report();
  pods_.forget_deleted_executors();

  const auto timeout = dialect_.timeout(resource());
  if (!timeout || !has_reached(timeout->at)) return row_.reset();  // it is large, and the next change reads it again
  const auto drivers = list_drivers();                             // the watch may have missed the start
  const auto is_as_seen = [&](const DriverPod& pod) {
    return pod.uid == driver.uid && pod.view.started == driver.view.started && pod.is_ready == driver.is_ready &&
           !pod.view.ending;
  };
  if (drivers && std::ranges::any_of(*drivers, is_as_seen)) end(timeout->end);
}

// Executors may come and go so fast that the status is never up to date, so neither the pause nor forgetting waits for
// that.
void ApplicationMachine::close_report() {
  constexpr Millis between_reports = std::chrono::seconds(1);
  next_report_ = now_.steady + between_reports;
  if (report_->status == field(resource(), {"status"})) {
    for (const std::string& uid : report_->deleted_executors) pods_.executors.erase(uid);
  }
  report_.reset();
}

void ApplicationMachine::record_end(const std::optional<DriverPod>& driver, const std::optional<Submission>& row) {
  End outcome{.message = "deleted: the driver's pod is gone, and nobody saw its driver end"};
  if (row) {
    outcome = {kind_of_end(row->state, row->cause.code), describe_end(*row), row->state == State::cancelled};
    if (row->state == State::rolled_back) outcome.kind = was_refused(*row) ? End::Kind::refused : End::Kind::withdrawn;
  } else if (driver && driver->view.ending) {
    // Only what has been through the journal is scrubbed of credentials, so this quotes nothing.
    const Ending& ending = *driver->view.ending;
    outcome = {kind_of_end(ending.state, ending.cause.code),
               ending.exit_code ? fmt::format("the driver exited with {}", *ending.exit_code) : "the pod has failed"};
  }
  const bool went_with_its_gate_on = driver && driver->is_deleted && driver->view.gated && driver->is_relights;
  if (went_with_its_gate_on && outcome.kind == End::Kind::failed && !outcome.is_last)
    outcome.kind = End::Kind::withdrawn;
  outcome.executors = executors_of(driver ? driver->app_id : standing_.app_id);
  if (!outcome.is_last || remove_drivers(Spare::ended_drivers, standing_.stop_cause)) end(std::move(outcome));
}

void ApplicationMachine::when_ended() {
  if (standing_.due && !has_reached(*standing_.due)) return;
  const auto drivers = list_drivers();
  if (!drivers) return;
  // Kubeflow's operator, restarted between a submit and its status, fails on its own healthy driver's name.
  for (const DriverPod& pod : *drivers) {
    if (!pod.is_relights && !pod.submission.empty() && is_unnamed_run(pod))
      return name_driver({pod.app_id, pod.submission, pod.name}, pod.view.created_at);
  }
  const Sequel sequel = standing_.sequel;
  const bool keeps_pod = sequel == Sequel::retain || sequel == Sequel::finish;
  if (!remove_drivers(keeps_pod ? Spare::ended_drivers : Spare::nothing, standing_.stop_cause)) return;
  if (sequel == Sequel::finish && !remove_companions(Companions::that_hold_room)) return;
  enter(sequel == Sequel::restart ? Phase::unsubmitted : sequel == Sequel::retain ? Phase::retained : Phase::finished);
}

void ApplicationMachine::when_over() {
  const auto is_stray = [this](const DriverPod& pod) { return is_its_own(pod) && pod.is_relights && !pod.view.ending; };
  if (has_cached_driver(is_stray) && !remove_drivers(Spare::ended_drivers, standing_.stop_cause)) return;
  if (!standing_.due || !has_reached(*standing_.due)) return;
  if (standing_.phase == Phase::finished) {
    for (const auto& [uid, pod] : pods_.drivers) {
      if (is_its_own(pod) && pod.view.ending && !close_row(pod, standing_.stop_cause)) return;
    }
    return delete_resource();
  }
  if (remove_drivers(Spare::nothing, standing_.stop_cause)) enter(Phase::finished);
}

// The mark stays on the resource, so the driver can be stopped before the status says so.
void ApplicationMachine::when_cancelled() {
  if (!remove_drivers(Spare::ended_drivers, standing_.cancelled_by)) return;
  const bool is_named = standing_.phase == Phase::submitted || standing_.phase == Phase::ended;
  end({End::Kind::failed, "cancelled by " + standing_.cancelled_by, true, is_named ? "" : next_run().submission});
}

// The garbage collector does the work. Apache's operator has left a finalizer, which only a successor can remove.
void ApplicationMachine::when_deleted() {
  Json finalizers = field(resource(), {"metadata", "finalizers"});
  const auto found = std::find(finalizers.begin(), finalizers.end(), apaches_finalizer);
  if (found == finalizers.end()) return;
  finalizers.erase(found);
  patch_metadata({{"finalizers", std::move(finalizers)}});
}

}  // namespace relight::application

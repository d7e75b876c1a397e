#include "engine/controllers/application/machine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/k8s/objects.hpp"

namespace relight::application {
namespace {

constexpr const char* spec_annotation = "relight.dev/submitted-spec";  // SUBMISSION/DIGEST
constexpr std::size_t spec_digest_length = 15;                         // as much as a submissionID has room for

std::string key_of(const errand::FindRow& wanted) { return wanted.pod_name + "/" + wanted.pod_uid + wanted.app_id; }

}  // namespace

ApplicationMachine::ApplicationMachine(const Dialect& dialect, const Tools& tools, Pods& pods, const FairQueue& starts,
                                       const Json& resource)
    : ResourceMachine(dialect.kind.path(namespace_of(resource), object_name(resource))),
      dialect_(dialect),
      tools_(tools),
      pods_(pods),
      starts_(starts) {}

void ApplicationMachine::on_changed() {
  standing_ = dialect_.read(resource());
  spec_digest_ = tools_.digest(to_text(dialect_.binding_spec(resource()))).substr(0, spec_digest_length);
  if (!standing_.releasing.empty()) last_named_ = {standing_.submission, standing_.releasing};
  // An operator's submissionID does not tell which spec it ran, so that is taken to be the one that Relight first saw.
  if (const std::string opening = standing_.submission + "/"; !operators_spec_.starts_with(opening)) {
    const std::string& noted = annotation_of(resource(), spec_annotation);
    operators_spec_ = noted.starts_with(opening) ? noted : opening + spec_digest_;
  }
  companions_.reset();
  is_errand_outdated_ = true;
}

void ApplicationMachine::on_row_changed() {
  row_.reset();
  has_row_changed_ = true;
}

void ApplicationMachine::on_turn() { has_turn_ = true; }

bool ApplicationMachine::wants_run(const std::string& app_id) const {
  return !is_gone() && !is_terminating(resource()) && standing_.phase == Phase::unsubmitted &&
         !standing_.is_suspended && standing_.cancelled_by.empty() && next_run().app_id == app_id;
}

// A read that is older than the pod must not be taken to show that the resource does not name it.
void ApplicationMachine::on_driver_changed() { calls_.forget(); }

void ApplicationMachine::on_errand_done(ErrandResult result) {
  const std::optional<Errand> done = std::exchange(errand_, std::nullopt);
  if (!done) return;
  const auto* wanted = std::get_if<errand::FindRow>(&*done);
  if (wanted && result) {
    if (!has_row_changed_)
      row_ = std::make_unique<decltype(row_)::element_type>(
          key_of(*wanted), *result ? std::optional(std::move((*result)->record)) : std::nullopt);
    return;
  }
  row_.reset();
  calls_.forget();
  if (const auto* stop = std::get_if<errand::Stop>(&*done)) stopped_uid_ = stop->row->pod_uid;
  if (const auto* start = std::get_if<errand::Start>(&*done)) {
    started_ = std::make_unique<decltype(started_)::element_type>(start->names.app_id, std::move(result));
  } else if (!result || (*result && (*result)->unsettled)) {
    trouble_ = result ? (*result)->unsettled : result.error().message;
  }
}

void ApplicationMachine::enter(Phase phase) { write_status(dialect_.entering(resource(), phase, now_.on_server())); }

void ApplicationMachine::end(End end) {
  constexpr std::size_t longest_message = 4000;
  if (end.message.size() > longest_message) end.message.replace(longest_message, end.message.npos, "...");
  write_status(dialect_.ending(resource(), end, now_.on_server()));
}

void ApplicationMachine::name_driver(const RunNames& names, Instant pod_created_at) {
  write_status(dialect_.naming(resource(), {names, pod_created_at}, now_.on_server()));
}

bool ApplicationMachine::is_edited() const {
  if (!standing_.restarts_on_edit) return false;
  if (!standing_.spec_digest.empty()) return standing_.spec_digest != spec_digest_;
  return operators_spec_ != standing_.submission + "/" + spec_digest_;
}

// So that an edit of an operator's run is found even if no daemon sees it happen. Nothing waits for this write, which a
// webhook that the operator has left behind refuses.
void ApplicationMachine::note_operators_spec() {
  if (!standing_.restarts_on_edit || !standing_.spec_digest.empty() || has_tried_to_note_spec_ ||
      annotation_of(resource(), spec_annotation) == operators_spec_)
    return;
  const Json patch{{"metadata", {{"uid", uid_of(resource())}, {"annotations", {{spec_annotation, operators_spec_}}}}}};
  has_tried_to_note_spec_ = calls_.patch(path_ + "?fieldManager=relight", patch, merge_patch) != nullptr;
}

// Any daemon builds the same objects for it, so each finishes what another began. Once the generation or the serial
// has moved on, no status can name them any more.
RunNames ApplicationMachine::next_run() const {
  const std::string run = fmt::format("{}/{}/{}", uid_of(resource()), generation_of(resource()), standing_.serial);
  return dialect_.name_run(resource(), spec_digest_, tools_.digest(run));
}

// An operator whose webhook was down has left drivers with no owner.
bool ApplicationMachine::is_its_own(const DriverPod& pod) const {
  if (!pod.owner_uid.empty()) return pod.owner_uid == uid_of(resource());
  return !pod.is_relights && !pod.submission.empty() && pod.submission == standing_.submission;
}

// Empty unless this machine has seen the status that had it.
std::string ApplicationMachine::named_uid() const {
  return last_named_.first == standing_.submission ? last_named_.second : "";
}

bool ApplicationMachine::is_named(const DriverPod& pod) const {
  if (!is_its_own(pod)) return false;
  if (!named_uid().empty()) return pod.uid == named_uid();
  if (pod.submission.empty())
    return standing_.submission.empty() && standing_.attempt_began && pod.view.created_at >= *standing_.attempt_began;
  const bool is_late_twin = pod.is_relights && (pod.view.gated || pod.view.created_at > standing_.submitted_at);
  return pod.submission == standing_.submission && !is_late_twin;
}

// An operator has died between its submit and its status, or someone has lifted the gate by hand.
bool ApplicationMachine::is_unnamed_run(const DriverPod& pod) const {
  if (!is_its_own(pod) || pod.is_deleted || pod.is_leaving()) return false;
  if (pod.is_relights) return pod.view.started && pod.app_id == next_run().app_id;
  if (!pod.submission.empty()) return pod.submission != standing_.submission;
  return standing_.attempt_began && pod.view.created_at >= *standing_.attempt_began;
}

std::vector<ExecutorPod> ApplicationMachine::executors_of(const std::string& app_id) const {
  std::vector<ExecutorPod> executors;
  for (const auto& [uid, executor] : pods_.executors) {
    if (executor.app_id == app_id) executors.push_back(executor);
  }
  return executors;
}

std::optional<ApplicationMachine::Drivers> ApplicationMachine::list_drivers() {
  constexpr std::size_t longest_label = 63;
  if (object_name(resource()).size() > longest_label) return Drivers();
  const Reply* reply = read(fmt::format("{}?labelSelector=spark-role%3Ddriver,{}%3D{}",
                                        core_collection(namespace_of(resource()), "pods"), dialect_.kind.name_label,
                                        object_name(resource())));
  if (!reply) return std::nullopt;
  Drivers drivers;
  for (const Json& pod : field(reply->body, {"items"})) drivers.emplace_back(pod, dialect_.submission_label);
  return drivers;
}

bool ApplicationMachine::has_cached_driver(const std::function<bool(const DriverPod&)>& test) const {
  return std::ranges::any_of(pods_.drivers,
                             [&](const auto& one) { return !one.second.is_deleted && test(one.second); });
}

void ApplicationMachine::ask_for(Errand errand) {
  errand_ = std::move(errand);
  is_errand_outdated_ = has_row_changed_ = false;
}

const std::optional<Submission>* ApplicationMachine::find_row(const errand::FindRow& wanted) {
  if (row_ && row_->first == key_of(wanted)) return &row_->second;
  ask_for(wanted);
  return nullptr;
}

std::optional<ErrandResult> ApplicationMachine::start(const RunNames& names) {
  if (started_ && started_->first == names.app_id && !has_turn_) return started_->second;
  ask_for(errand::Start{names, std::exchange(has_turn_, false)});
  return std::nullopt;
}

// True once it has waited so long for this one thing.
bool ApplicationMachine::wait_for(const std::string& what, Millis patience) {
  if (waiting_.first != what) waiting_ = {what, now_.steady};
  return has_passed(waiting_.second + patience);
}

}  // namespace relight::application

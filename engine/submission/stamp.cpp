#include "engine/submission/stamp.hpp"

#include <algorithm>
#include <charconv>

#include "engine/k8s/pod_status.hpp"
#include "engine/submission/driver_view.hpp"
#include "engine/submission/footprint.hpp"
#include "engine/submission/marks.hpp"
#include "relight/redaction.hpp"

namespace relight {
namespace {

// A pod with a node cannot have a gate, and older YuniKorn and Volcano mishandle one.
bool may_gate(const Json& pod, std::optional<bool> use_gate) {
  return text_field(pod, {"spec", "nodeName"}).empty() && use_gate.value_or(has_default_scheduler(pod));
}

void add_labels(Resource& resource, const Submission& record) {
  Json& labels = resource.body["metadata"]["labels"];
  labels[label::id] = record.id_label;
  labels[label::attempt] = std::to_string(record.attempt);
  labels[label::app] = record.app_id;
}

void add_annotations(Plan& plan, const Submission& record) {
  annotate(plan.pod.body, record);
  Json& annotations = plan.pod.body["metadata"]["annotations"];
  annotate_resume_deadline(plan.pod.body, record);
  if (const Json& reservation = field(record.footprint(), {"reservation"}); !reservation.is_null())
    annotations[annotation::reservation] = to_text(reservation);
  annotations[annotation::latch] = plan.latch.name();
  if (record.wants_receipt) annotations[annotation::receipt] = "true";
  if (record.start_timeout > Millis(0)) {
    annotations[annotation::start_timeout_ms] = std::to_string(record.start_timeout.count());
  }
}

void add_object(Resource& resource, bool pre_resource, Submission& record) {
  add_labels(resource, record);
  resource.body["metadata"].erase("ownerReferences");
  record.objects.push_back({resource.kind(), resource.collection, resource.name(), pre_resource});
}

}  // namespace

bool is_pod_of(const Submission& record, const Json& pod) {
  return record.pod_uid.empty() ? label_of(pod, label::app) == record.app_id : uid_of(pod) == record.pod_uid;
}

Submission accept(const NewStart& start, Plan plan) {
  const Job& job = start.job;
  Submission record{
      .cluster = start.caller.cluster,
      .ns = job.ns,
      .id = start.identity.id,
      .id_label = start.identity.id_label,
      .attempt = start.attempt,
      .app_id = plan.app_id,
      .app_name = job.app_name,
      .origin = start.caller.origin,
      .actor = start.caller.actor,
      .proxy_user = job.proxy_user,
      .job_digest = job.job_digest,
      .settings_digest = job.settings_digest,
      .pod_name = plan.pod.name(),
      .driver_container = plan.driver_container,
      .labels = labels_for_history(plan.pod.body, plan.secrets),
      .wants_receipt = job.id && start.caller.origin != api_origin,  // a request's daemon keeps its journal
      .may_have_secrets = !plan.secrets.empty(),
      .accepted_at = start.now.wall,
      .server_ahead = start.now.on_server() - start.now.wall,
      .start_timeout = job.start_timeout,
      .cause = "the plan is journaled",
      .kubernetes_user = start.caller.kubernetes_user,
  };
  if (job.wait_for_quota > Millis(0) && !has_batch_scheduler(plan.pod.body)) {
    record.quota_wait = {.deadline = start.now.on_server() + job.wait_for_quota,
                         .footprint = std::make_shared<const Json>(footprint_of(job, plan))};
  }
  Unreleased& unreleased = record.state.as<Unreleased>() = {
      .may_gate = may_gate(plan.pod.body, job.use_gate),
      .insists_on_gate = job.use_gate == true,
      .resumable = job.on_interrupt ? job.on_interrupt == OnInterrupt::resume : job.id.has_value(),
      .resume_deadline = start.now.on_server() + start.caller.resume_window,
      .wait_for_mounts = job.wait_for_mounts,
  };
  for (Resource& resource : plan.pre_resources) add_object(resource, true, record);
  for (Resource& resource : plan.owned) add_object(resource, false, record);
  add_object(plan.latch, false, record);
  add_labels(plan.pod, record);
  add_annotations(plan, record);
  plan.pod.body = with_our_gate(std::move(plan.pod.body), unreleased.may_gate);  // as it will most likely be sent
  plan.executor_claims = job.executor_claims;
  unreleased.plan = std::make_shared<const Plan>(std::move(plan));
  return record;
}

// A live submitter may hold it for its mounts.
void annotate_resume_deadline(Json& pod, const Submission& record) {
  const Unreleased& start = record.state.as<Unreleased>();
  pod["metadata"]["annotations"][annotation::resume_deadline] =
      format_timestamp(start.resume_deadline + start.wait_for_mounts);
}

void begin_start_timeout(Submission& record, Now now) {
  std::optional<Instant>& deadline = record.state.as<Live>().start_deadline;
  if (record.start_timeout > Millis(0) && !deadline) deadline = now.on_server() + record.start_timeout;
}

void annotate(Json& object, const Submission& record) {
  Json& annotations = object["metadata"]["annotations"];
  annotations[annotation::id] = record.id;
  annotations[annotation::app_name] = record.app_name;
  annotations[annotation::actor] = record.actor;
  annotations[annotation::origin] = record.origin;
  annotations[annotation::job_digest] = record.job_digest;
  annotations[annotation::settings_digest] = record.settings_digest;
  annotations[annotation::driver_container] = record.driver_container;
  if (!record.proxy_user.empty()) annotations[annotation::proxy_user] = record.proxy_user;
}

Submission submission_named_by(const Json& object, const std::string& cluster) {
  return {.cluster = cluster,
          .ns = namespace_of(object),
          .id = annotation_of(object, annotation::id),
          .id_label = label_of(object, label::id),
          .attempt = attempt_of(object),
          .app_name = annotation_of(object, annotation::app_name),
          .origin = annotation_of(object, annotation::origin),
          .actor = annotation_of(object, annotation::actor),
          .actor_is_unverified = true,
          .proxy_user = annotation_of(object, annotation::proxy_user),
          .job_digest = annotation_of(object, annotation::job_digest),
          .settings_digest = annotation_of(object, annotation::settings_digest),
          .driver_container = annotation_of(object, annotation::driver_container)};
}

Submission submission_shown_by(const Json& pod, bool released, const std::string& cluster) {
  const Instant created = created_at(pod);
  const std::string timeout = annotation_of(pod, annotation::start_timeout_ms);
  std::uint64_t timeout_ms = 0;
  std::from_chars(timeout.data(), timeout.data() + timeout.size(), timeout_ms);
  Submission record = submission_named_by(pod, cluster);
  record.app_id = label_of(pod, label::app);
  record.pod_name = object_name(pod);
  record.labels = labels_for_history(pod);
  record.wants_receipt = annotation_of(pod, annotation::receipt) == "true";
  record.accepted_at = created;
  record.start_timeout = Millis(timeout_ms);
  record.state.enter(State::created);
  record.state.as<Unreleased>().resume_deadline =
      parse_timestamp(annotation_of(pod, annotation::resume_deadline)).value_or(created);
  record.cause = "found in the cluster";
  record.pod_uid = uid_of(pod);
  record.objects = {{"ConfigMap", core_collection(record.ns, "configmaps"), latch_name_of(pod)}};
  if (!released) return record;

  const DriverView driver = view_driver(pod);
  record.released_at = created;
  record.deletion_seen = driver.deletion_deadline && !driver.ending;
  if (record.deletion_seen) record.cause = "found in the cluster, being deleted";
  record.state.enter(driver.started ? State::running : State::released);
  if (driver.ending) take_ending(*driver.ending, record);
  copy_facts(driver, record);
  return record;
}

Submission adopt_with_plan(Submission found, const NewStart& start, Plan plan) {
  if (plan.pod.name() != found.pod_name || plan.latch.name() != found.objects.front().name) return found;
  Submission record = accept(start, std::move(plan));
  record.state.enter(found.state);
  record.cause = found.cause;
  record.pod_uid = found.pod_uid;
  Unreleased& unreleased = record.state.as<Unreleased>();
  unreleased.resume_deadline = found.state.as<Unreleased>().resume_deadline;
  // The pod is an orphan after that. If the wait has to end there, the repeat starts afresh and waits in full.
  const Millis left = std::max(unreleased.resume_deadline - start.now.on_server(), Millis(1));
  unreleased.wait_for_mounts = std::min(unreleased.wait_for_mounts, left);
  return record;
}

}  // namespace relight

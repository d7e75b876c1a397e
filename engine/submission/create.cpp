#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "engine/k8s/pod_status.hpp"
#include "engine/submission/primitives.hpp"
#include "engine/submission/protocol.hpp"
#include "engine/submission/stamp.hpp"

namespace relight {
namespace {

const Reply* review_on_pods(Step& step, const char* verb) {
  return step.calls.probe(verb, pod_access_review(step.record.ns, verb));
}

void remember_uid(Step& step, const Resource& resource, const Json& object) {
  for (ObjectRecord& known : step.record.objects) {
    if (known.path() == resource.path()) known.uid = uid_of(object);
  }
}

void fail_create(Step& step, const Resource& resource, const Reply& reply) {
  const std::string action = "create " + title_of(resource);
  if (step.has_moved()) return;
  if (code_of(reply) != Cause::Code::quota) return step.fail_write(action, naming_a_missing_kind(resource.body, reply));
  step.outcome.refusal = Refusal{reply.status};
  meet_full_quota(step, cause_of_failure(action, reply));
}

// True if the object is ours, or is one that the user may have made beforehand.
bool accept_creation(Step& step, const Resource& resource, const Creation& creation) {
  switch (creation.kind) {
    case Creation::Kind::ours: remember_uid(step, resource, creation.object); return true;
    case Creation::Kind::refused: fail_create(step, resource, creation.reply); return false;
    case Creation::Kind::taken: break;
  }
  const bool terminating = is_terminating(creation.object);
  if (resource.may_exist && !terminating) return keep_claim(step, resource.path(), creation.object);
  const Cause cause = terminating ? why_still_there(resource.kind(), creation.object).after("the previous ")
                                  : Cause("another object has that name", Cause::Code::name_taken);
  step.roll_back(cause.after(fmt::format("cannot create {}: ", title_of(resource))));
  return false;
}

// A pod cannot own it, so an earlier start's cleanup may have taken it from a pod that was adopted since.
bool check_cluster_scoped(Step& step, const Resource& resource) {
  const auto is_its = [&](const ObjectRecord& known) { return known.path() == resource.path() && !known.uid.empty(); };
  if (std::any_of(step.record.objects.begin(), step.record.objects.end(), is_its)) return true;
  const auto found = read_object(step, resource.path(), title_of(resource));
  if (found && !*found) step.roll_back(title_of(resource) + " is gone");
  return found && *found;
}

}  // namespace

bool choose_route(Step& step) {
  Launching& launching = step.launching();
  if (!step.record.state.as<Unreleased>().may_gate) launching = {Route::latch};
  if (launching.route) return true;
  const auto allows = [](const Reply* review) { return field(review->body, {"status", "allowed"}) == true; };
  const Reply* patch = review_on_pods(step, "patch");
  const Reply* update = patch && !allows(patch) ? review_on_pods(step, "update") : patch;
  if (!update) return false;
  launching.route = allows(patch) ? Route::patch : allows(update) ? Route::update : Route::latch;
  launching.is_reviewed = patch->ok() && update->ok();
  return true;
}

bool create_pre_resource(Step& step, const Resource& resource) {
  const auto creation = create_object(step, {resource, step.record.app_id, "", [&] { return to_text(resource.body); }});
  if (!creation) return false;
  const bool is_ours_by_id = label_of(creation->object, label::id) == step.record.id_label &&
                             (attempt_of(creation->object) == step.record.attempt || is_of_resource(step.record));
  if (creation->kind == Creation::Kind::taken && is_ours_by_id && !resource.may_exist &&
      !step.has_waited(conflict_patience)) {
    displace_pre_resource(step, resource, creation->object);
    return false;
  }
  return accept_creation(step, resource, *creation);
}

bool create_pod(Step& step) {
  const Resource& pod = step.plan().pod;
  const bool gated = step.launching().route != Route::latch;
  const auto body = [&] {
    const bool has_waited = step.record.quota_wait && step.record.quota_wait->admitted_at;
    if (has_our_gate(pod.body) == gated && !has_waited) return to_text(pod.body);
    Json changed = with_our_gate(pod.body, gated);
    annotate_resume_deadline(changed, step.record);
    return to_text(changed);
  };
  const auto creation = create_object(step, {pod, step.record.app_id, "", body, wanted::of_own_pod()});
  if (!creation) return false;

  if (creation->kind == Creation::Kind::ours) {
    if (uid_of(creation->object).empty())
      step.give_up("what answered the pod's create is no API server: it gave no UID");
    step.record.pod_uid = uid_of(creation->object);
    // Servers before 1.27 drop the gate without a word. A pod that is already leaving is left to `check_pod`.
    step.launching().gated = has_our_gate(creation->object);
    step.observe(creation->object);
    if (*step.launching().gated && !has_default_scheduler(creation->object) &&
        !step.record.state.as<Unreleased>().insists_on_gate) {
      abandon_gate(step, fmt::format("admission gave the pod the scheduler {}, which may mishandle a scheduling gate",
                                     text_field(creation->object, {"spec", "schedulerName"})));
    }
    return !step.has_moved();
  }
  if (creation->kind == Creation::Kind::taken) {
    displace_pod(step, creation->object);
  } else if (gated && code_of(creation->reply) == Cause::Code::gate_with_node) {
    step.launching() = {Route::latch};  // admission has given the pod a node, and such a pod cannot have a gate
    step.calls.again(pod.path());
  } else {
    fail_create(step, pod, creation->reply);
    if (step.outcome.refusal) step.outcome.refusal->of_pod = true;
  }
  return false;
}

void abandon_gate(Step& step, const Cause& cause) {
  step.record.gate_failed = !is_foreign(step.record);
  step.roll_back(cause);
}

bool check_pod(Step& step) {
  if (!step.launching().gated) {
    const auto pod = read_own_pod(step);
    if (!pod) return false;
    step.pod.gone |= !*pod;
    if (*pod) {
      step.launching().gated = has_our_gate(**pod);
      step.observe(**pod);
    }
  }
  if (step.pod.driver && step.pod.driver->started) {
    step.enter(State::released, "found with its driver already started");
  } else if (step.pod.gone && step.record.state == State::provisioned) {
    step.enter(State::lost, {"the pod went away when it may have been released", Cause::Code::deleted});
  } else if (step.pod.gone || step.pod.driver->deletion_deadline) {
    step.roll_back({"the pod was deleted before its release", Cause::Code::deleted});
  }
  return !step.has_moved();
}

bool give_owner(Step& step, const Resource& pre_resource) {
  if (namespace_of(pre_resource.body).empty()) return check_cluster_scoped(step, pre_resource);
  const Submission& record = step.record;
  const std::string path = pre_resource.path();
  const std::string action = "make the pod the owner of " + title_of(pre_resource);

  const auto found = read_object(step, path, title_of(pre_resource));
  if (!found) return false;
  const Json object = *found ? **found : Json();
  const bool ours = label_of(object, label::app) == record.app_id;
  if (*found && !ours && pre_resource.may_exist) return true;
  if (ours && is_owned_by(object, record.pod_uid)) {
    remember_uid(step, pre_resource, object);
    return true;
  }
  if (!ours || has_owner(object) || is_terminating(object)) {
    step.roll_back(fmt::format("cannot {}: {}", action, ours && has_owner(object) ? "it has another" : "it is gone"));
    return false;
  }

  const Json owned{{"ownerReferences", owned_by_pod(record.pod_name, record.pod_uid)}};
  if (!change_metadata(step, path, object, owned, action)) return false;
  remember_uid(step, pre_resource, object);
  return true;
}

bool create_owned(Step& step, const Resource& resource) {
  const Submission& record = step.record;
  const auto body = [&] {
    Json owned = resource.body;
    owned["metadata"]["ownerReferences"] = owned_by_pod(record.pod_name, record.pod_uid);
    return to_text(owned);
  };
  const auto creation = create_object(step, {resource, record.app_id, record.pod_uid, body});
  if (!creation) return false;
  if (&resource == &step.plan().latch && creation->kind == Creation::Kind::ours && is_blocker(creation->object)) {
    step.roll_back({"another process has begun to roll it back", Cause::Code::interrupted});
    return false;
  }
  return accept_creation(step, resource, *creation);
}

bool await_mounts(Step& step) {
  const Submission& record = step.record;
  const Millis patience = record.state.as<Unreleased>().wait_for_mounts;
  if (patience == Millis(0)) return true;
  std::vector<Mount> mounts = mounts_of(step.plan().pod.body);
  std::erase_if(
      mounts, [&](const Mount& mount) { return mount.kind == "PersistentVolumeClaim" || record.creates(mount.path); });

  std::vector<std::string> missing;
  for (const Mount& mount : mounts) {
    const Reply* reply = step.calls.get(mount.path);
    if (!reply) return false;
    const std::string title = fmt::format("{} {}/{}", mount.kind, record.ns, mount.name);
    if (reply->is(404)) {
      missing.push_back(title);
    } else if (!reply->ok()) {
      step.fail_write("wait for " + title, *reply);
      return false;
    }
  }
  if (missing.empty()) return true;
  if (step.has_reached(record.admitted_on_server() + patience)) {
    step.roll_back({fmt::format("the wait for mounts is over, with no {}", fmt::join(missing, " and no ")),
                    Cause::Code::missing_mount});
    return false;
  }
  for (const Mount& mount : mounts) step.calls.again(mount.path);
  // The pod is read again too, so that one deleted meanwhile is rolled back and not taken for lost.
  step.launching().gated.reset();
  step.calls.again(record.pod_path());
  return false;
}

void try_creates(Step& step) {
  if (step.record.state != State::accepted) return step.finish();
  for (const Resource* resource : step.plan().in_order()) {
    const Reply* reply = step.calls.probe(resource->name(), dry_create(*resource, {}));
    if (!reply) return;
    // A later attempt would first delete what the one before it left under its names.
    if (reply->ok() || (reply->is(409) && (resource->may_exist || step.record.attempt > 1))) continue;
    if (step.record.quota_wait && code_of(*reply) == Cause::Code::quota && !exceeds_whole_quota(*reply)) continue;
    step.outcome.refusal = Refusal{reply->status, resource == &step.plan().pod, is_overload(*reply)};
    const Cause cause =
        cause_of_failure("create " + title_of(*resource), naming_a_missing_kind(resource->body, *reply));
    return reply->delivery == Delivery::answered ? step.enter(State::rolled_back, cause) : step.give_up(cause);
  }
  step.finish();
}

}  // namespace relight

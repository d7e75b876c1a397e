#include "tests/sim/promises.hpp"

#include <algorithm>

#include "tests/sim/leftover_promises.hpp"

namespace relight::sim {
namespace {

bool is_of_attempt(const Submission& row, const PodFacts& pod) {
  return row.ns == pod.ns && row.id == pod.id && row.attempt == pod.attempt;
}

// It runs, or it will with no further help from Relight.
bool is_released(const Truth& truth, const Json& pod) {
  if (truth.facts.pods.at(meta(pod, "uid")).started) return true;
  const Object conf = truth.api.find(conf_path_of(pod));
  return !has_relights_gate(pod) && conf && conf->contains("data") && is_owned_by(*conf, meta(pod, "uid"));
}

// Limit: on the latch route, such a pod can mount its twin's conf ConfigMap before the garbage collector takes that.
bool slips_past_latch(const PodFacts& pod) { return pod.is_late_twin && !pod.born_gated; }

Breach check_release(const Truth& truth, const Party& sender, const std::string& uid) {
  const RowFacts* row = latest_row(truth.facts.journals.at(sender.site), [&](const RowFacts& one) {
    return one.now.pod_uid == uid && sender.may_release.contains(one.now.row);
  });
  if (!row) return "on the record: a release, and its sender has not committed `provisioned` with no cancel";
  if (!row->unreleased.resumable && !sender.submits)
    return "cancel wins: a recovery releases what is not to be resumed";
  return {};
}

Breach check_create(const Truth& truth, const Party& sender, const Request& request, const Json& body) {
  const bool is_conf = resource_of(request.path) == "configmaps";
  if (app_of(body).empty() || (is_conf && !body.contains("data"))) return {};  // an Event, or the blocker
  const std::string owner = owners_of(body).empty() ? "" : text_field(owners_of(body).front(), {"uid"});
  const PodFacts* pod = facts_of(truth, owner);
  if (pod && is_conf && !pod->born_gated) return check_release(truth, sender, owner);
  const RowFacts* row = latest_row(truth.facts.journals.at(sender.site), [&](const RowFacts& one) {
    return pod ? one.now.pod_uid == owner : one.now.app_id == app_of(body) && one.now.state == State::accepted;
  });
  if (row) return {};
  return pod ? "on the record: a create for a pod that is not journaled" : "at most once: a create outside `accepted`";
}

// Another journal's start of the attempt has an application id of its own.
bool cancels(const Truth& truth, const RowFacts& row, const std::string& app) {
  const auto is_its_pod = [&](const auto& pod) { return pod.second.app == app && is_of_attempt(row.now, pod.second); };
  return !row.now.cancelled_by.empty() && (row.now.app_id == app || std::ranges::any_of(truth.facts.pods, is_its_pod));
}

// The row is about this very object, or its history names it.
bool explains_delete(const Truth& truth, const RowFacts& row, const Json& object) {
  const std::string& uid = meta(object, "uid");
  if (is_executor(object)) return cancels(truth, row, spark_app_of(object));
  if (row.mentions(uid)) return true;
  if (!is_driver(object)) return row.now.app_id == app_of(object) && row.mentions(meta(object, "name"));
  if (cancels(truth, row, app_of(object))) return true;
  // A rollback from `accepted` never learns its pod's UID.
  if (row.now.pod_uid.empty()) return row.was_rolling_back && row.now.app_id == app_of(object);
  return row.now.pod_uid == uid && (row.was_rolling_back || row.was_repaired);
}

Breach check_delete(const Truth& truth, const Party& sender, const Json& object) {
  const auto explains = [&](const RowFacts& row) { return explains_delete(truth, row, object); };
  if (latest_row(truth.facts.journals.at(sender.site), explains)) return {};
  if (is_driver(object) && sender.mandate && sender.mandate->delete_ended_after)
    return check_ended_delete(truth, sender, object);
  return "on the record: a delete that nothing in the journal explains";
}

Breach check_pod_deletion(const Truth& truth, const Party& author, const Json& pod) {
  const PodFacts& known = truth.facts.pods.at(meta(pod, "uid"));
  if (!is_released(truth, pod) || known.exit_code || truth.facts.tampered.contains(known.app)) return {};
  if (slips_past_latch(known)) return {};
  const bool is_seen_to_run = text_field(pod, {"status", "phase"}) == "Running";
  const auto asks_for_it = [&](const RowFacts& row) {
    const bool timed_out = row.now.state.will_end_as(State::failed) && !is_seen_to_run;
    return is_of_attempt(row.now, known) && (!row.now.cancelled_by.empty() || timed_out);
  };
  if (latest_row(truth.facts.journals.at(author.site), asks_for_it)) return {};
  return "hands off: a released driver is deleted, and no one cancelled it";
}

Breach check_rolled_back(const RowFacts& row, const PodFacts& pod, bool starts) {
  // Limit: before `provisioned`, a journal cannot know that another has released its pod.
  const bool claims_it_never_ran = row.now.state == State::rolled_back && row.was_provisioned;
  // Limit: a stock submitter that is slower than --grace can start its driver while the delete is on its way.
  return claims_it_never_ran && !pod.is_stock && (pod.started || starts) ? "at most once: a rolled-back driver runs"
                                                                         : Breach();
}

Breach check_second_start(const Truth& truth, const PodFacts& pod) {
  for (const auto& entry : truth.facts.pods) {
    const PodFacts& first = entry.second;
    const bool is_same_attempt = first.ns == pod.ns && first.id == pod.id && first.attempt == pod.attempt;
    if (!first.started || !is_same_attempt || slips_past_latch(first)) continue;
    // Limit: journals share nothing but the pod, so one that never knew it as provisioned may run the attempt again.
    const auto knew = [&](int site) {
      return latest_row(truth.facts.journals.at(site),
                        [&](const RowFacts& row) { return row.now.pod_uid == entry.first && row.was_provisioned; });
    };
    if (!first.gone || std::all_of(pod.provisioned_at.begin(), pod.provisioned_at.end(), knew))
      return "at most once: a second driver of one attempt starts";
  }
  return {};
}

bool is_in_both_journals(const Truth& truth, const std::string& app) {
  return std::ranges::all_of(truth.facts.journals, [&](const JournalFacts& journal) {
    return latest_row(journal, [&](const RowFacts& row) { return row.now.app_id == app; }) != nullptr;
  });
}

Breach check_complete(const Truth& truth, const Json& pod) {
  const Plan& plan = truth.facts.plans.at(app_of(pod));
  for (const std::vector<Resource>& resources : {plan.pre_resources, plan.owned, {plan.latch}}) {
    for (const Resource& resource : resources) {
      const Object object = truth.api.find(resource.path());
      const bool is_namespaced = !meta(resource.body, "namespace").empty();
      if (object && app_of(*object) != app_of(pod) && resource.may_exist) continue;
      if (object && app_of(*object) == app_of(pod) && (!is_namespaced || is_owned_by(*object, meta(pod, "uid"))))
        continue;
      // Limit: another journal that saw the first pod go may delete what no pod can own.
      if (!object && !is_namespaced && truth.facts.pods.at(meta(pod, "uid")).is_late_twin &&
          is_in_both_journals(truth, app_of(pod)))
        continue;
      return "never early: the driver starts without its own " + resource.name();
    }
  }
  return {};
}

// A claim that a second run mounts is no longer the first one's.
bool is_kept_for_its_user(const ObjectChange& change) {
  const Json& after = *change.after;
  return after.at("kind") == "PersistentVolumeClaim" && !change.deleted && owners_of(after).empty() &&
         app_of(after).empty();
}

Breach check_left_over(const Truth& truth, const std::string& path, const Json& object) {
  const std::string app = app_of(object);
  if (app.empty()) return {};
  const PodFacts* pod = facts_of(truth, meta(object, "uid"));
  // A driver whose conf ConfigMap someone has deleted is theirs to explain.
  if (pod)
    return pod->exit_code || truth.facts.tampered.contains(app) ? Breach() : "all or nothing: " + path + " never runs";
  const auto has_its_pod = [&](const auto& entry) {
    // Limit: what landed late and has no owner stays for as long as a pod has its application id.
    const bool is_tied = entry.second.is_late_twin || meta(object, "namespace").empty() ||
                         truth.facts.tampered.contains(app) || is_owned_by(object, entry.first);
    return entry.second.app == app && !entry.second.gone && is_tied;
  };
  if (std::any_of(truth.facts.pods.begin(), truth.facts.pods.end(), has_its_pod)) return {};
  return "all or nothing: " + path + " is left over";
}

}  // namespace

Breach check_sender(const Party& sender, const Request& request) {
  // A daemon that is about to exit frees its Lease.
  if (sender.knows_of_failed_commit && !request.path.ends_with("/leases/lock"))
    return "on the record: a write follows a failed commit";
  if (!sender.mandate || sender.mandate->namespaces.empty() || !mentions(request.path, "namespaces")) return {};
  const auto is_there = [&](const std::string& ns) { return mentions(request.path, ns); };
  if (std::ranges::any_of(sender.mandate->namespaces, is_there)) return {};
  return "hands off: a write outside its sender's namespaces";
}

Breach check_write(const Truth& truth, const Party& sender, const Request& request) {
  const Json body = Json::parse(request.body);
  if (request.method == "POST") return check_create(truth, sender, request, body);
  const std::string& uid = uid_named_by(request, body);
  if (uid.empty()) return "hands off: a write names no UID";
  if (body.contains("gracePeriodSeconds")) return "hands off: a delete is forced";
  const Birth& target = truth.facts.births.at(uid);
  if (target.path != request.path) return "hands off: a write names the UID of another object";
  if (resource_of(request.path) == "leases") return {};
  if (is_leftover(*target.object)) return check_leftover_write(truth, sender, request, target);
  if (request.method == "DELETE") return check_delete(truth, sender, *target.object);
  return resource_of(request.path) == "pods" ? check_release(truth, sender, uid) : Breach();
}

Breach check_change(const Truth& truth, const Party& author, const ObjectChange& change) {
  const Json& before = *change.before;
  const Json& after = *change.after;
  if (change.is_of("leases")) return {};
  if (change.is_of("resourcequotas") && before.at("spec") == after.at("spec")) return {};  // admission counts a create
  if (is_executor(before) && is_leaving(after)) return {};  // `check_write` has found its cancel
  if (app_of(before).empty() && !is_leftover(before))
    return "hands off: another party's " + change.path + " is changed";
  for (const Json& gate : gates_of(before)) {
    if (gate.at("name") != spark_gate && !std::count(gates_of(after).begin(), gates_of(after).end(), gate))
      return "hands off: another party's gate is lifted";
  }
  if (field(before, {"metadata", "finalizers"}) != field(after, {"metadata", "finalizers"}))
    return "hands off: a finalizer is removed";
  if (is_leftover(before)) return check_leftover_change(change);
  if (change.is_of("pods"))
    return is_leaving(after) && !is_leaving(before) ? check_pod_deletion(truth, author, before) : Breach();
  if (is_kept_for_its_user(change)) return {};
  if (!owners_of(before).empty() && (change.deleted || owners_of(before) != owners_of(after)))
    return "hands off: " + change.path + " is taken from its owner";
  return {};
}

Breach check_state(const Truth& truth, const JournalFacts& journal, const RowFacts& row) {
  const Submission& now = row.now;
  if (!now.cancelled_by.empty() && (now.state == State::provisioned || is_live(now.state)))
    return "cancel wins: a cancelled submission goes on";
  const auto forbids_another_start = [&](const RowFacts& other) {
    const bool may_have_run = other.now.state != State::rolled_back && !is_foreign(other.now);
    return other.now.row != now.row && other.now.ns == now.ns && other.now.id == now.id &&
           other.now.attempt == now.attempt && may_have_run;
  };
  if (now.state == State::accepted && latest_row(journal, forbids_another_start))
    return "at most once: an attempt is accepted again, and was not rolled back";

  const auto may_still_run = [&](const RowFacts& other) {
    const PodFacts* its = facts_of(truth, other.now.pod_uid);
    return its && its->ns == now.ns && its->id == now.id && its->attempt < now.attempt && its->started &&
           !its->exit_code && !its->gone;
  };
  if (now.state == State::accepted && latest_row(journal, may_still_run))
    return "at most once: the next attempt begins while an earlier driver runs";

  const PodFacts* pod = facts_of(truth, now.pod_uid);
  if (!pod) return {};
  const bool claims_cleanup = now.state == State::rolled_back || now.state == State::cancelled;
  if (claims_cleanup && !pod->gone) return "all or nothing: cleanup is confirmed, and the pod exists";
  const bool has_executor = truth.api.find(executor_path_of(now.ns, now.pod_uid)) != nullptr;
  if (now.state == State::cancelled && has_executor) return "cancel wins: an executor outlives the cancel";
  if (now.state == State::lost && !pod->leaving_since) return "true outcome: a pod that no one has deleted is lost";
  if (Breach breach = check_rolled_back(row, *pod, false)) return breach;
  return check_outcome(truth, now);
}

Breach check_outcome(const Truth& truth, const Submission& row) {
  const PodFacts* pod = facts_of(truth, row.pod_uid);
  const bool exited_well = pod && pod->exit_code == 0;
  if (row.state == State::succeeded && !(exited_well && !pod->interrupted))
    return "true outcome: success is reported for a driver that did not succeed";
  if (row.state == State::failed && exited_well && !pod->interrupted && row.exit_code())
    return "true outcome: failure is reported for a driver that succeeded";
  return {};
}

Breach check_start(const Truth& truth, const Json& pod) {
  const std::string uid = meta(pod, "uid");
  const PodFacts& known = truth.facts.pods.at(uid);
  if (known.is_stock || slips_past_latch(known)) return {};
  for (const JournalFacts& journal : truth.facts.journals) {
    for (const auto& [number, row] : journal.rows) {
      if (Breach breach = row.now.pod_uid == uid ? check_rolled_back(row, known, true) : Breach()) return breach;
    }
  }
  if (Breach breach = check_second_start(truth, known)) return breach;
  return truth.facts.tampered.contains(known.app) ? Breach() : check_complete(truth, pod);
}

Breach check_cancel(const Truth& truth, const Submission& row, Millis began) {
  for (const auto& [uid, pod] : truth.facts.pods) {
    if (is_of_attempt(row, pod) && pod.created_at < began && !pod.exit_code && !pod.leaving_since && !pod.is_late_twin)
      return "cancel wins: the cancel is done, and has spared " + uid;
  }
  return {};
}

Breach check_settled(const Truth& truth) {
  for (const JournalFacts& journal : truth.facts.journals) {
    for (const auto& [number, row] : journal.rows) {
      const PodFacts* pod = facts_of(truth, row.now.pod_uid);
      if (pod && pod->is_stock && !pod->started && !pod->gone) continue;  // for `check_leftovers` to judge
      const bool may_be_stuck = !needs_owner(row.now) && truth.facts.tampered.contains(row.now.app_id);
      if (!is_final(row.now.state) && !may_be_stuck)
        return fmt::format("never stuck: row {} ({}) stays {}", number, row.now.app_id, name_of(row.now.state));
    }
  }
  for (const auto& [path, object] : truth.api.objects()) {
    if (Breach breach = check_left_over(truth, path, *object)) return breach;
  }
  return {};
}

}  // namespace relight::sim

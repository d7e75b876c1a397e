#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "relight/cause.hpp"
#include "relight/diagnosis.hpp"
#include "relight/executors.hpp"
#include "relight/state.hpp"

namespace relight {

// Outlives the plan, so that cleanup and audit know what a start made.
struct ObjectRecord {
  std::string kind;
  std::string collection;
  std::string name;
  bool pre_resource = false;
  std::string uid;  // empty until it is known to be ours

  std::string path() const { return collection + "/" + name; }
};

using Labels = std::map<std::string, std::string>;

// What a submission has that may wait for quota. Its times are by the server's clock.
struct QuotaWait {
  Instant deadline;
  std::optional<std::int64_t> place;        // in the queue, if it has an earlier row's and not its own number
  std::optional<Instant> admitted_at;       // nothing if it never was queued
  std::optional<Instant> place_kept_until;  // for the start that follows its rollback
  std::shared_ptr<const Json> footprint;    // see engine/submission/footprint.hpp; null once it has ended
};

// One row of the journal: one start of one attempt. A rolled-back attempt that starts afresh gets a new row.
struct Submission {
  std::int64_t row = 0;       // zero until it is inserted
  std::int64_t revision = 0;  // a commit applies only to the revision that it was decided on

  // Fixed when it is accepted.
  std::string cluster;
  std::string ns;
  std::string id;
  std::string id_label;
  int attempt = 1;
  std::string app_id;
  std::string app_name;
  std::string origin;
  std::string actor;
  bool actor_is_unverified = false;  // it was read off an object, on which anyone who can create one may write it
  std::string proxy_user;
  std::string job_digest;
  std::string settings_digest;

  std::string pod_name;
  std::string driver_container;
  Labels labels;  // of the driver's pod, for history: redacted, and without Spark's and Relight's own
  bool wants_receipt = false;
  bool may_have_secrets = true;  // false only if its plan had no hidden value
  Instant accepted_at;
  Millis server_ahead{0};  // of the clock that gave `accepted_at`
  Millis start_timeout{0};

  CurrentState state;
  Cause cause;

  // What has happened so far. Each stays in history, whatever state follows.
  std::string kubernetes_user;  // who the API server takes its submitter for; empty if it has not said
  std::optional<QuotaWait> quota_wait;
  std::string pod_uid;
  std::vector<ObjectRecord> objects;  // all but the pod
  std::optional<Instant> released_at;
  std::string node;
  std::optional<Instant> started_at;    // the container's own time, if its status gives one
  std::optional<Instant> repaired_at;   // counts against --max-repairs
  bool gate_failed = false;             // admission does not let the gate work here
  bool deletion_seen = false;           // before the driver's exit, which is then no success
  std::string cancelled_by;             // empty unless a cancel is journaled
  std::vector<std::string> other_apps;  // of this attempt's pods from other journals, whose executors a cancel owes
  bool recovered = false;               // another process took over when its owner died; the journal sets it
  bool may_have_restarted = false;      // its rollback predates a restored backup, so the attempt may have run since

  std::shared_ptr<const Executors> executors;  // null if nobody has watched

  OwnerId owner = 0;
  bool owner_alive = false;  // when the row was read; not stored

  // These are null or empty in the states that have none.
  const Plan* plan() const { return is_unreleased(state) ? state.as<Unreleased>().plan.get() : nullptr; }
  std::optional<Instant> ended_at() const { return is_final(state) ? state.as<Ended>().at : std::nullopt; }
  std::optional<int> exit_code() const { return is_final(state) ? state.as<Ended>().exit_code : std::nullopt; }
  std::string error() const { return is_final(state) ? state.as<Ended>().error : ""; }
  std::optional<Cost> cost() const { return is_final(state) ? state.as<Ended>().cost : std::nullopt; }
  const Diagnosis* diagnosis() const {
    return is_final(state) && state != State::succeeded ? &diagnose(state, cause.code) : nullptr;
  }
  std::optional<Millis> duration() const {
    const auto end = ended_at();
    return started_at && end ? std::optional(std::max(*end - *started_at, Millis(0))) : std::nullopt;
  }

  bool creates(const std::string& path) const {
    return std::any_of(objects.begin(), objects.end(),
                       [&](const ObjectRecord& object) { return object.path() == path; });
  }
  // The paths of its Secrets and ConfigMaps. The conf ConfigMap is the last.
  std::vector<std::string> secret_holders() const {
    std::vector<std::string> paths;
    for (const char* kind : {"Secret", "ConfigMap"}) {
      for (const ObjectRecord& object : objects) {
        if (object.kind == kind) paths.push_back(object.path());
      }
    }
    return paths;
  }
  Instant accepted_on_server() const { return accepted_at + server_ahead; }
  // The resume window counts from here.
  Instant admitted_on_server() const {
    return quota_wait && quota_wait->admitted_at ? *quota_wait->admitted_at : accepted_on_server();
  }
  std::int64_t place_in_queue() const { return quota_wait ? quota_wait->place.value_or(row) : row; }
  // Its rollback is not the end of its wait for quota.
  bool keeps_place() const { return quota_wait && quota_wait->place_kept_until; }
  const Json& footprint() const {
    static const Json none;
    return quota_wait && quota_wait->footprint ? *quota_wait->footprint : none;
  }
  std::string pod_path() const { return core_collection(ns, "pods") + "/" + pod_name; }
};

inline constexpr const char* api_origin = "api";
inline constexpr const char* foreign_origin = "foreign";
inline constexpr const char* resource_origin = "resource";

// This journal only records it: it came from stock Spark or from another journal.
inline bool is_foreign(const Submission& record) { return record.origin == foreign_origin; }
// It is a run of a SparkApplication. Every daemon builds the same pod for that, so another may be at work on it too.
inline bool is_of_resource(const Submission& record) { return record.origin == resource_origin; }
inline bool is_stock(const Submission& record) { return record.id_label.empty(); }
// It is queued, and no process stays with it: its caller has been answered, and any daemon may admit it.
inline bool is_left_to_daemon(const Submission& record) {
  return record.state == State::queued && (record.origin == api_origin || is_of_resource(record));
}
// Whether work is owed that only the owner may do. A released driver can be followed by anyone.
inline bool needs_owner(const Submission& record) {
  return record.state == State::rolling_back ||
         (is_unreleased(record.state) && !is_foreign(record) && !is_left_to_daemon(record));
}

// One line of a submission's append-only history.
struct HistoryEntry {
  Instant at;
  State state = State::accepted;
  std::string actor;
  std::string reason;
  bool recovery = false;              // here another process took over from a dead owner; the journal sets it
  std::optional<Cause::Code> holdup;  // here its owner gave up, and left it to recovery
};

}  // namespace relight

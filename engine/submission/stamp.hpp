#pragma once

#include <optional>
#include <string>

#include "relight/clock.hpp"
#include "relight/job.hpp"
#include "relight/submission.hpp"

// Both directions between a journal row and the labels and annotations by which any other journal can know it.
namespace relight {

struct Identity {
  std::string ns;
  std::string id;
  std::string id_label;
};

// Who asks, and how.
struct Caller {
  std::string cluster;
  std::string actor;
  std::string origin;
  Millis resume_window{0};
  std::string kubernetes_user;  // if it is not this process's
};

inline Identity identity_of(const Submission& record) { return {record.ns, record.id, record.id_label}; }

// By UID, or until that is known by application id.
bool is_pod_of(const Submission& record, const Json& pod);

struct NewStart {
  const Job& job;
  const Identity& identity;
  const Caller& caller;
  int attempt = 1;
  Now now;
};

// Gives the plan Relight's labels, annotations and gate. Returns its `accepted` row, which holds it.
Submission accept(const NewStart& start, Plan plan);

// Other journals take the pod for an orphan after that.
void annotate_resume_deadline(Json& pod, const Submission& record);

// Unless it has none, or it has begun.
void begin_start_timeout(Submission& record, Now now);

// What a pod and a receipt both say of their submission, and the part of a row that this gives.
void annotate(Json& object, const Submission& record);
Submission submission_named_by(const Json& object, const std::string& cluster);

// The row that a pod of Relight's describes, in the state that it shows. It has no plan.
Submission submission_shown_by(const Json& pod, bool released, const std::string& cluster);

// Lets a repeat with the same settings finish an unreleased pod from another journal. `plan` was rendered with that
// pod's application id, and is dropped if it names other objects.
Submission adopt_with_plan(Submission found, const NewStart& start, Plan plan);

}  // namespace relight

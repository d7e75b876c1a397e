#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <variant>

#include "engine/submission/driver_view.hpp"
#include "engine/submission/quota_queue.hpp"
#include "relight/evidence.hpp"

// What a command or a controller asks of one submission's state machine, and what it gets back.
namespace relight {

class Step;

inline constexpr Millis default_resume_window = std::chrono::minutes(10);

namespace goal {
// Bring it up to date, and finish it if it is unreleased, whatever its interruption policy.
struct Settle {};
// The same, for a row that this process has inserted. So it knows every request that was ever sent for it.
struct Start {};
// Unless it is released.
struct RollBack {
  std::string cause;
};
struct Cancel {
  std::string actor;
  std::optional<Millis> grace;  // for the driver, instead of its pod's own
  bool is_new = false;          // this machine has journaled it, and has deleted nothing yet
};
// Apply the interruption policy to a dead owner's work.
struct Recover {
  Millis resume_window = default_resume_window;
  bool sweep = false;           // once it has ended, remove what has landed late
  bool is_retry = false;        // this process has tried before, and has journaled why it failed
  std::set<std::string> noted;  // what those tries journaled once, and need not say again
  std::optional<Millis> delete_ended_after;
  std::string selector;  // a pod outside it is not deleted or repaired
};
// For a row that was found ended: keep its exception, and leave its receipt.
struct CompleteEnd {};
}  // namespace goal

// What is known of a submission's pod.
struct ObservedPod {
  std::optional<DriverView> driver;
  bool deletion_seen = false;  // before its driver ended
  bool gone = false;
};

struct Orders {
  std::variant<goal::Settle, goal::Start, goal::RollBack, goal::Cancel, goal::Recover, goal::CompleteEnd> goal;
  bool wait = false;  // follow a released driver to its end, and do not only look at it once
  bool dry_run = false;
  std::optional<std::string> actor;     // for the record, if it is not this process's user
  ObservedPod pod;                      // what an informer has shown already, which saves reading it
  std::function<void(Step&)> protocol;  // a controller's own step function, in place of `advance`
  // For a resource's run: has its status name the pod. True once it does, and the release may follow.
  std::function<bool(Step&)> claim;
  std::function<std::optional<Executors>(const Submission&)> executors;  // as this process's watch has shown them
  const Examiner* examiner = nullptr;                                    // without one, no log is read
  const QuotaQueue* queue = nullptr;                                     // without one, it is not admitted
  bool stays_in_queue = false;                                           // as a command must, to keep its place
  bool resumes_once_queued = false;              // for a request with no id, whose caller is then told one
  const std::string* kubernetes_user = nullptr;  // this process's; empty until it is known
};

// The API server's answer that caused a rollback.
struct Refusal {
  int status = 0;
  bool of_pod = false;
  bool overloaded = false;  // whatever the status: a quota that is contended for answers 409 too
};

struct Outcome {
  Submission record;
  std::optional<std::string> unsettled;  // why this process has left it to recovery
  bool lost_race = false;                // to a pod of the same id from another journal
  std::optional<Refusal> refusal;
  std::string waiting_for;              // while it is queued, if this process knows
  std::optional<std::string> repaired;  // the kind of repair that was carried out
  std::optional<Millis> requeue_after;
  std::string last_entry;               // of those that it added to the history
  std::set<std::string> noted;          // see goal::Recover
  std::optional<std::string> withheld;  // the write at which a dry run stopped
};

}  // namespace relight

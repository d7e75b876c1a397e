#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "engine/runtime/informer.hpp"
#include "engine/runtime/runner.hpp"
#include "engine/submission/flows/executor_tracker.hpp"
#include "engine/submission/machine.hpp"

namespace relight {

// For a command that shows its work. Any of these may be left empty.
struct Progress {
  std::function<void(const Submission&)> on_record;  // before anything is sent for it, and after every change
  std::function<void(const Json& pod)> on_pod;       // from the watch, while waiting
  std::function<void(const std::string&)> on_warning;
  std::function<void()> on_waiting;  // on another party, or for its turn; it may be called again
  std::function<void(const std::string& waiting_for)> on_queued;  // and whenever that changes
};

// The submissions that this process is working on. Each has a machine on a runner, and is told from here of what a
// runner does not see: its pod and executors, other processes' commits, and signals.
class ActiveSubmissions {
 public:
  explicit ActiveSubmissions(Runtime& runtime) : runtime_(runtime) {}

  // From now on failures are examined, and others' drivers described.
  void use_examiner(Examiner examiner) { examiner_ = std::move(examiner); }

  // Asks the API server who this process is. Nothing waits for the answer, which new rows get at their next commit.
  void learn_kubernetes_user();
  const std::string& kubernetes_user() const { return kubernetes_user_; }

  // `done` comes on a later turn of the loop. Runs of one row take turns, but a cancel does not wait for its own.
  void run(Submission record, Orders orders, Progress progress, std::function<void(Outcome)> done);

  // Steps the row's machine, since its turn in the queue has changed.
  void wake(std::int64_t row);

  bool empty() const { return runs_.empty(); }
  bool contains(std::int64_t row) const { return turns_.contains(row); }
  // Whether its owner is at work on it: another live process, or this one.
  bool is_in_hand(const Submission& record) const {
    return record.owner == runtime_.self.owner ? contains(record.row) : record.owner_alive;
  }

  // Rolls back what this process has not released, and detaches from the rest. It holds for later runs too.
  void interrupt(const std::string& signal);
  const std::optional<std::string>& interruption() const { return interruption_; }

 private:
  using RunId = std::uint64_t;

  struct Run {
    Submission record;  // as it was given, but with the revision that was last reported
    Orders orders;
    Progress progress;
    std::function<void(Outcome)> done;

    // From its turn on.
    std::optional<SubmissionMachine> machine;
    std::optional<Runner> runner;
    std::optional<ExecutorTracker> executors;
    std::optional<Informer> pod_informer, executor_informer;
    std::string last_warning, waiting_for;
    Subscription ending;

    bool takes_input() const { return runner && !runner->is_finished(); }
    void warn(const std::string& message);
  };

  struct ReviewedRoute {
    Route route = Route::latch;
    Millis until{0};
  };

  void begin(RunId id);
  void on_decision(RunId id, Run& run, const Decision& decision);
  void end(RunId id);
  void watch_pod(Run& run);
  void watch_executors(Run& run);
  void poll_journal();
  void on_row_changed(const Submission& stored);

  Runtime& runtime_;
  std::optional<Examiner> examiner_;
  std::string kubernetes_user_;
  RunId last_run_ = 0;
  std::map<RunId, Run> runs_;
  std::map<std::int64_t, std::deque<RunId>> turns_;  // by row
  std::map<std::string, ReviewedRoute> routes_;      // by namespace
  Subscription poll_;                                // set while a poll is due or under way
  std::optional<std::string> interruption_;
};

}  // namespace relight

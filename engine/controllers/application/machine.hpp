#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/controllers/application/dialect.hpp"
#include "engine/runtime/fair_queue.hpp"
#include "engine/runtime/resource_machine.hpp"
#include "engine/submission/orders.hpp"
#include "relight/job.hpp"

namespace relight::application {

// One run of a resource, as Spark and its operator would build it.
struct RenderedRun {
  Job job;
  Plan plan;
  std::vector<std::string> warnings;  // each names a field that has no effect
  Json ui;                            // as in Naming
};

// What the engine is lent, since it knows neither Spark nor hashes. All three are pure.
struct Tools {
  std::function<RenderedRun(const Json& resource, const RunNames&, Instant now)> render;  // throws BadInput
  std::function<std::string(const std::string&)> digest;                                  // at least 32 hex digits
  std::function<std::string(const std::string& ns, const std::string& id)> id_label;
};

// What a resource's machine asks of the journal and of its runs' own machines. It waits for one at a time.
namespace errand {
// Takes a run to its release, from wherever any process has left it.
struct Start {
  RunNames names;
  bool has_turn = false;  // if it is queued, it is worth asking again
};
// Finds the row of the driver with this UID or, if that is not known, this application id.
struct FindRow {
  std::string pod_name, pod_uid, app_id;
};
// Keeps the log's tail of a row's driver and, unless that has ended, deletes it on the record.
struct Stop {
  std::shared_ptr<const Submission> row;
  Cause why;
};
}  // namespace errand

using Errand = std::variant<errand::Start, errand::FindRow, errand::Stop>;
// The row, if there is one, as the errand has left it. `bad_input` is a spec that cannot be rendered.
using ErrandResult = Result<std::optional<Outcome>>;

inline const Submission* row_in(const ErrandResult& result) { return result && *result ? &(*result)->record : nullptr; }

// One SparkApplication, by UID. Every decision rests on its spec, its status and its pods, so a new machine with an
// empty journal carries on where a killed one stopped.
class ApplicationMachine : public ResourceMachine {
 public:
  // The informers keep `pods` up to date. `starts` has the runs of all resources that wait to be submitted.
  ApplicationMachine(const Dialect& dialect, const Tools& tools, Pods& pods, const FairQueue& starts,
                     const Json& resource);

  void on_driver_changed();
  void on_row_changed();
  // Its queued run's turn has changed.
  void on_turn();
  void on_errand_done(ErrandResult result);
  void drop_errand() { errand_.reset(); }

  const Dialect& dialect() const { return dialect_; }
  Phase phase() const { return standing_.phase; }
  const std::optional<Errand>& errand() const { return errand_; }
  // The resource has changed since it was asked for.
  bool is_errand_outdated() const { return is_errand_outdated_; }
  // Whether the run with this application id is the one that it is to start next.
  bool wants_run(const std::string& app_id) const;
  // What it has waited for longer than is usual, if anything.
  const std::string& holdup() const { return holdup_; }

 private:
  using Drivers = std::vector<DriverPod>;
  enum class Spare { nothing, ended_drivers, the_next_run };

  // A write of its progress that is under way.
  struct Report {
    std::string version;  // of the resource that it applies to
    Json status;
    std::vector<std::string> deleted_executors;  // that it tells of, by UID
  };

  // lifecycle.cpp
  void reconcile() override;
  bool turn_aside();
  void when_unsubmitted();
  void when_submitted();
  void when_ended();
  void when_over();
  void when_deleted();
  void when_cancelled();
  void start_run();
  void wait_in_queue(const Outcome& queued);
  bool identify(DriverPod& driver);
  bool confirm_release(const DriverPod& driver);
  void report_progress(const DriverPod& driver, const std::optional<Submission>& row);
  bool gives_way_to_backlog(const DriverPod& driver);
  void close_report();
  void record_end(const std::optional<DriverPod>& driver, const std::optional<Submission>& row);

  // machine.cpp
  void on_changed() override;
  void enter(Phase phase);
  void end(End end);
  void name_driver(const RunNames& names, Instant pod_created_at);
  bool is_edited() const;
  void note_operators_spec();
  RunNames next_run() const;
  bool is_its_own(const DriverPod& pod) const;
  std::string named_uid() const;
  bool is_named(const DriverPod& pod) const;
  bool is_unnamed_run(const DriverPod& pod) const;
  std::vector<ExecutorPod> executors_of(const std::string& app_id) const;
  std::optional<Drivers> list_drivers();
  bool has_cached_driver(const std::function<bool(const DriverPod&)>& test) const;
  void ask_for(Errand errand);
  // Each is null while it waits.
  const std::optional<Submission>* find_row(const errand::FindRow& wanted);
  std::optional<ErrandResult> start(const RunNames& names);
  bool wait_for(const std::string& what, Millis patience);

  // cleanup.cpp
  bool remove_drivers(Spare spare, const Cause& why);
  void remove_driver(const DriverPod& pod, const Cause& why);
  bool close_row(const DriverPod& pod, const Cause& why);
  bool remove_executors();
  enum class Companions { of_earlier_runs, that_hold_room };
  bool remove_companions(Companions which);

  const Dialect& dialect_;
  const Tools& tools_;
  Pods& pods_;
  const FairQueue& starts_;
  Standing standing_;
  std::string spec_digest_;
  std::string operators_spec_;  // SUBMISSION/DIGEST, for a run that an operator submitted
  bool has_tried_to_note_spec_ = false;
  std::pair<std::string, std::string> last_named_;  // a submission, and its pod's UID

  std::optional<Errand> errand_;  // under way
  bool is_errand_outdated_ = false;
  bool has_row_changed_ = false;  // likewise
  // Rows are large, and most of a fleet's machines hold none.
  std::unique_ptr<std::pair<std::string, ErrandResult>> started_;           // by the application id that was asked for
  std::unique_ptr<std::pair<std::string, std::optional<Submission>>> row_;  // by what was asked for
  std::optional<std::string> trouble_;                                      // of an errand
  bool has_met_a_namesake_ = false;
  bool has_turn_ = false;
  std::string released_uid_, stopped_uid_;
  std::optional<std::vector<Resource>> companions_;  // of this version of the resource, without their specs

  std::pair<std::string, Millis> waiting_;  // for what, and since when
  std::string holdup_;
  std::unique_ptr<Report> report_;
  Millis next_report_{0};
};

// For the submission of a run: has the status name its pod, or rolls it back if the resource no longer asks for it.
std::function<bool(Step&)> claim_for(const Dialect& dialect, const Json& resource, Naming naming);

}  // namespace relight::application

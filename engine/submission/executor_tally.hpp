#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/submission/driver_view.hpp"
#include "relight/executors.hpp"

namespace relight {

std::string executor_container_of(const Json& pod);

// What one copy of a pod says about its executor. Its times are by the cluster's clocks, as are all here.
struct ExecutorView {
  ExecutorView(const Json& pod, bool is_gone, Instant now);

  bool started = false;
  bool gone = false;
  std::optional<Instant> ended_at;
  std::optional<LostExecutor> loss;  // nothing if it has succeeded, or was only deleted, which is how Spark scales down
  std::optional<Meter> meter;
  std::optional<Cause> why_pending;
};

// Adds up one driver's executors. It keeps a few bytes for each whose pod exists, and nothing for the rest.
class ExecutorTally {
 public:
  // It goes on from what an earlier process has reported, if any has.
  ExecutorTally(Executors reported, CountedExecutors counted, Instant now);

  // A copy may come more than once.
  void take(const std::string& uid, const ExecutorView& executor, Instant now);
  // After a list: the others have gone unseen.
  void keep_only(const std::function<bool(const std::string& uid)>& exists, Instant now);

  Executors executors(const Meter& driver, std::optional<Instant> driver_started_at) const;
  const CountedExecutors& counted() const { return counted_; }

 private:
  void enter(CountedExecutor& executor, CountedExecutor::Phase phase, Instant now);

  Executors executors_;
  OngoingRun ongoing_;
  CountedExecutors counted_;
  Cost of_ended_;
  int pending_ = 0;
};

// Gives a tally its final form, in which nothing runs on after the driver, and returns the whole run's cost. Nothing if
// neither the pod nor a watcher can say when it ended.
std::optional<Cost> close_tally(Executors& executors, const std::optional<DriverView>& driver,
                                std::optional<Instant> ended_at, Instant now);

}  // namespace relight

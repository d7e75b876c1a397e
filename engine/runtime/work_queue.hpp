#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "relight/clock.hpp"

namespace relight {

struct ReconcileResult {
  bool failed = false;                  // it is tried again, with back-off
  std::optional<Millis> requeue_after;  // when time alone will have changed the matter
  bool has_more = false;                // even a single pass comes back for it
};

// One turn at one key.
struct Work {
  std::string key;
  bool is_retry = false;
  // Call it once, at any time.
  std::function<void(ReconcileResult)> done;
  // For work that has begun to wait on another party. It goes on, and the queue begins the next.
  std::function<void()> release_slot = [] {};

  // The same work, with something to do before it is done.
  Work then(std::function<ReconcileResult(ReconcileResult)> finish) const {
    return {key, is_retry, [done = done, finish = std::move(finish)](ReconcileResult result) { done(finish(result)); },
            release_slot};
  }
};

using Reconcile = std::function<void(const Work&)>;

// Holds keys and not events, so a burst about one key is one piece of work, and the queue is never longer than the
// number of things that there are.
class WorkQueue {
 public:
  struct Options {
    int slots = 1;
    Reconcile reconcile;
    // Each key is reconciled at once, and only once. Nothing is retried or requeued.
    bool single_pass = false;
    std::function<void()> on_progress = [] {};
  };

  WorkQueue(Clock& clock, Options options) : clock_(clock), options_(std::move(options)) {}

  // It may wait for `debounce`, in case more events follow. Of two times for one key the earlier holds, and a key that
  // is being reconciled is reconciled again afterwards.
  void add(const std::string& key, Millis debounce = Millis(0));
  // For what cannot be done sooner.
  void add_after(const std::string& key, Millis delay);

  bool contains(const std::string& key) const { return items_.contains(key); }
  // It is being reconciled, or waits to be tried again after a failure.
  bool is_under_way(const std::string& key) const;
  // No work is due, and none holds a slot.
  bool is_idle() const;
  // Nor does any wait on another party.
  bool is_drained() const { return is_idle() && working_ == 0; }
  int free_slots() const { return options_.slots - slots_held_; }
  int failures() const { return failures_; }
  // Starts nothing more.
  void stop() { stopped_ = true; }

 private:
  struct Item {
    std::optional<Millis> due;  // it is in `due_` if this is set and it is not being reconciled
    bool working = false;
    bool holds_slot = false;
    int failures = 0;  // in a row
  };

  void add_at(const std::string& key, Millis due);
  bool has_due_work() const { return !due_.empty() && due_.begin()->first <= clock_.now().steady; }
  void pump();
  void release_slot(const std::string& key);
  void finish(const std::string& key, ReconcileResult result);
  void arm();

  Clock& clock_;
  Options options_;
  std::map<std::string, Item> items_;
  std::set<std::pair<Millis, std::string>> due_;
  int working_ = 0;
  int slots_held_ = 0;
  int failures_ = 0;
  bool pumping_ = false;
  bool stopped_ = false;
  Subscription timer_;
};

}  // namespace relight

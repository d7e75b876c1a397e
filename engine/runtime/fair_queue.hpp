#pragma once

#include <deque>
#include <map>
#include <string>

#include "engine/runtime/manager.hpp"

namespace relight {

// A work queue with a line for each namespace. The lines take turns, so one's backlog does not hold up another.
class FairQueue {
 public:
  FairQueue(Manager& manager, int slots, Reconcile reconcile);

  // The key must not be waiting here already. Its work is done once, whatever the result.
  void add(const std::string& ns, const std::string& key);
  bool has_backlog() const { return !lines_.empty(); }

 private:
  void work_on(const Work& work);
  void fill_slots();

  const Reconcile reconcile_;
  WorkQueue& queue_;
  int free_slots_;
  std::map<std::string, std::deque<std::string>> lines_;
  std::string last_served_;
};

}  // namespace relight

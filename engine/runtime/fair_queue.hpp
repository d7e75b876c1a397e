#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "engine/runtime/manager.hpp"

namespace relight {

// A work queue with a line for each namespace. The lines take turns, so one's backlog does not hold up another.
class FairQueue {
 public:
  FairQueue(Manager& manager, int slots, Reconcile reconcile);

  // In its line the oldest goes first. The key must not be waiting here already. Its work is done once, whatever the
  // result.
  void add(const std::string& ns, const std::string& key, Instant created_at);
  bool has_backlog() const { return waiting_ > tickets_.free_slots(); }

 private:
  void serve_next(const Work& ticket);

  const Reconcile reconcile_;
  // One for each key, and good for whichever is next when a slot is free.
  WorkQueue& tickets_;
  std::uint64_t last_ticket_ = 0;
  int waiting_ = 0;
  std::map<std::string, std::multimap<Instant, std::string>> lines_;
  std::string last_served_;
};

}  // namespace relight

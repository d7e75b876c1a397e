#include "engine/runtime/fair_queue.hpp"

#include <utility>

namespace relight {

FairQueue::FairQueue(Manager& manager, int slots, Reconcile reconcile)
    : reconcile_(std::move(reconcile)),
      tickets_(manager.add_queue(slots, std::bind_front(&FairQueue::serve_next, this))) {}

void FairQueue::add(const std::string& ns, const std::string& key, Instant created_at) {
  lines_[ns].emplace(created_at, key);
  ++waiting_;
  tickets_.add(std::to_string(++last_ticket_));
}

void FairQueue::serve_next(const Work& ticket) {
  auto line = lines_.upper_bound(last_served_);
  if (line == lines_.end()) line = lines_.begin();
  last_served_ = line->first;
  Work work = ticket.then([](ReconcileResult /*result*/) { return ReconcileResult(); });
  work.key = line->second.extract(line->second.begin()).mapped();
  if (line->second.empty()) lines_.erase(line);
  --waiting_;
  reconcile_(work);
}

}  // namespace relight

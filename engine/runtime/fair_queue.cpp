#include "engine/runtime/fair_queue.hpp"

#include <memory>
#include <utility>

namespace relight {

FairQueue::FairQueue(Manager& manager, int slots, Reconcile reconcile)
    : reconcile_(std::move(reconcile)),
      queue_(manager.add_queue(slots, std::bind_front(&FairQueue::work_on, this))),
      free_slots_(slots) {}

void FairQueue::add(const std::string& ns, const std::string& key) {
  lines_[ns].push_back(key);
  fill_slots();
}

void FairQueue::work_on(const Work& work) {
  const auto free_slot = [this, is_held = std::make_shared<bool>(true)] {
    if (std::exchange(*is_held, false)) ++free_slots_;
    fill_slots();
  };
  const auto done = [=](ReconcileResult /*result*/) {
    free_slot();
    work.done({});
  };
  const auto release_slot = [=] {
    free_slot();
    work.release_slot();
  };
  reconcile_({work.key, work.is_retry, done, release_slot});
}

void FairQueue::fill_slots() {
  for (; free_slots_ > 0 && !lines_.empty(); --free_slots_) {
    auto line = lines_.upper_bound(last_served_);
    if (line == lines_.end()) line = lines_.begin();
    last_served_ = line->first;
    queue_.add(line->second.front());
    line->second.pop_front();
    if (line->second.empty()) lines_.erase(line);
  }
}

}  // namespace relight

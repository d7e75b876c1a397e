#pragma once

#include <functional>

namespace relight {

// The port to the one thread on which the journal may block.
class Worker {
 public:
  virtual ~Worker() = default;
  // Runs `work` off the loop, in the order posted, and then `done` on the loop. `work` must not throw.
  virtual void post(std::function<void()> work, std::function<void()> done) = 0;
};

}  // namespace relight

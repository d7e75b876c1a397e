#pragma once

#include <functional>
#include <memory>

#include "adapters/loop/loop.hpp"
#include "relight/worker.hpp"

namespace relight {

class WorkerThread : public Worker {
 public:
  explicit WorkerThread(Loop& loop);
  // Finishes the work that was posted, but calls no more `done`.
  ~WorkerThread() override;

  void post(std::function<void()> work, std::function<void()> done) override;

 private:
  class Queue;
  std::unique_ptr<Queue> queue_;
};

}  // namespace relight

#pragma once

#include <exception>
#include <functional>
#include <memory>

#include "relight/clock.hpp"

struct uv_loop_s;

namespace relight {

struct Readiness {
  bool readable = false;
  bool writable = false;
  bool failed = false;  // the descriptor is in error, and nothing more will be reported for it
};

// The program's one event loop, to be used from one thread. Making one also makes the process ignore SIGPIPE.
class Loop : public Clock {
 public:
  Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() override;

  // Runs until stop(), even if that came first, and may then be called again. An exception thrown by a callback
  // stops the loop and is rethrown here.
  void run();
  void stop();

  Now now() const override;
  // Callbacks with no delay come in the order in which they were asked for.
  [[nodiscard]] Subscription after(Millis delay, std::function<void()> callback) override;
  [[nodiscard]] Subscription on_signal(int number, std::function<void()> callback);
  // Level-triggered. Drop the subscription before closing `fd` or subscribing to it again.
  [[nodiscard]] Subscription on_ready(int fd, bool read, bool write, std::function<void(Readiness)> callback);

  // For code that a C library calls, which must not throw: an exception is kept for run() to rethrow.
  void guard(const std::function<void()>& action) noexcept;

  // For this folder's handles, which share it so that they may be dropped after the Loop.
  const std::shared_ptr<uv_loop_s>& native() const { return native_; }

 private:
  class NextTurn;

  std::shared_ptr<uv_loop_s> native_;
  std::unique_ptr<NextTurn> next_turn_;
  Subscription keep_running_;
  std::exception_ptr failure_;
};

}  // namespace relight

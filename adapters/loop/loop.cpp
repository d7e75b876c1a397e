#include "adapters/loop/loop.hpp"

#include <uv.h>

#include <csignal>
#include <utility>
#include <vector>

#include "adapters/loop/handle.hpp"

namespace relight {
namespace {

std::shared_ptr<uv_loop_t> open_loop() {
  auto loop = std::make_unique<uv_loop_t>();
  check_uv(uv_loop_init(loop.get()), "uv_loop_init");
  return {loop.release(), [](uv_loop_t* closing) {
            // Every handle has been dropped by now, and needs one more turn to be freed.
            while (uv_loop_close(closing) == UV_EBUSY) uv_run(closing, UV_RUN_NOWAIT);
            delete closing;
          }};
}

template <class Native, class... Arguments>
struct Listener {
  using Function = std::function<void(Arguments...)>;

  Listener(Loop& loop, Function function)
      : loop(loop), callback(std::make_shared<Function>(std::move(function))), handle(loop, this) {}

  static void notify(Native* native, Arguments... arguments) {
    auto& listener = owner_of<Listener>(native);
    const auto kept = listener.callback;  // it may drop its own subscription
    listener.loop.guard([&] { (*kept)(arguments...); });
  }

  Loop& loop;
  std::shared_ptr<Function> callback;
  Handle<Native> handle;
};

}  // namespace

// libuv runs a timer with no delay in the very pass that started it, so a chain of them would starve all I/O.
class Loop::NextTurn {
 public:
  explicit NextTurn(Loop& loop) : loop_(loop), idle_(loop, this) {
    check_uv(uv_idle_init(loop.native().get(), idle_.get()), "uv_idle_init");
  }

  Subscription add(std::function<void()> callback) {
    auto kept = std::make_shared<std::function<void()>>(std::move(callback));
    due_.push_back(kept);
    uv_idle_start(idle_.get(), [](uv_idle_t* idle) { owner_of<NextTurn>(idle).call_due(); });
    return kept;
  }

 private:
  void call_due() {
    uv_idle_stop(idle_.get());
    for (const auto& entry : std::exchange(due_, {})) {
      if (const auto callback = entry.lock()) loop_.guard(std::exchange(*callback, nullptr));
    }
  }

  Loop& loop_;
  Handle<uv_idle_t> idle_;
  std::vector<std::weak_ptr<std::function<void()>>> due_;
};

Loop::Loop() : native_(open_loop()), next_turn_(std::make_unique<NextTurn>(*this)) {
  std::signal(SIGPIPE, SIG_IGN);
  // Without an active handle, libuv would return before stop().
  auto active = std::make_shared<Handle<uv_async_t>>(*this, nullptr);
  check_uv(uv_async_init(native_.get(), active->get(), nullptr), "uv_async_init");
  keep_running_ = active;
}

Loop::~Loop() = default;

void Loop::run() {
  uv_run(native_.get(), UV_RUN_DEFAULT);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Loop::stop() { uv_stop(native_.get()); }

void Loop::guard(const std::function<void()>& action) noexcept {
  try {
    action();
  } catch (...) {
    if (!failure_) failure_ = std::current_exception();
    stop();
  }
}

Now Loop::now() const {
  using namespace std::chrono;
  return {floor<Millis>(system_clock::now()), floor<Millis>(steady_clock::now().time_since_epoch())};
}

Subscription Loop::after(Millis delay, std::function<void()> callback) {
  if (delay <= Millis::zero()) return next_turn_->add(std::move(callback));
  using Timer = Listener<uv_timer_t>;
  auto timer = std::make_shared<Timer>(*this, std::move(callback));
  check_uv(uv_timer_init(native_.get(), timer->handle.get()), "uv_timer_init");
  uv_update_time(native_.get());  // or the delay would count from the start of this turn
  check_uv(uv_timer_start(timer->handle.get(), Timer::notify, delay.count(), 0), "uv_timer_start");
  return timer;
}

Subscription Loop::on_signal(int number, std::function<void()> callback) {
  using Signal = Listener<uv_signal_t>;
  auto signal = std::make_shared<Signal>(*this, std::move(callback));
  check_uv(uv_signal_init(native_.get(), signal->handle.get()), "uv_signal_init");
  const auto notify = [](uv_signal_t* native, int) { Signal::notify(native); };
  check_uv(uv_signal_start(signal->handle.get(), notify, number), "uv_signal_start");
  return signal;
}

Subscription Loop::on_ready(int fd, bool read, bool write, std::function<void(Readiness)> callback) {
  using Poll = Listener<uv_poll_t, Readiness>;
  auto poll = std::make_shared<Poll>(*this, std::move(callback));
  check_uv(uv_poll_init(native_.get(), poll->handle.get(), fd), "uv_poll_init");
  const auto notify = [](uv_poll_t* native, int status, int events) {
    Poll::notify(native, {(events & UV_READABLE) != 0, (events & UV_WRITABLE) != 0, status < 0});
  };
  const int events = (read ? UV_READABLE : 0) | (write ? UV_WRITABLE : 0);
  check_uv(uv_poll_start(poll->handle.get(), events, notify), "uv_poll_start");
  return poll;
}

}  // namespace relight

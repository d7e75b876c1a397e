#include "adapters/loop/loop.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>
#include <thread>
#include <vector>

#include "adapters/loop/worker_thread.hpp"

namespace relight {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

TEST(Loop, TimersComeInOrderAndNeverEarly) {
  Loop loop;
  std::vector<int> seen;
  const Millis start = loop.now().steady;
  const std::array timers{loop.after(30ms, [&] { loop.stop(); }), loop.after(0ms, [&] { seen.push_back(1); }),
                          loop.after(0ms, [&] { seen.push_back(2); })};
  EXPECT_TRUE(seen.empty());
  loop.run();
  EXPECT_THAT(seen, ElementsAre(1, 2));
  EXPECT_GE(loop.now().steady - start, 30ms);
}

TEST(Loop, ADroppedTimerIsSilentEvenIfDueInTheSameTurn) {
  for (const Millis delay : {0ms, 1ms}) {
    Loop loop;
    Subscription first;
    Subscription second;
    first = loop.after(delay, [&] {
      first.reset();
      second.reset();
    });
    second = loop.after(delay, [] { ADD_FAILURE(); });
    const auto end = loop.after(20ms, [&] { loop.stop(); });
    loop.run();
    EXPECT_FALSE(first);
  }
}

TEST(Loop, StopMayComeFirstAndRunMayBeRepeated) {
  Loop loop;
  loop.stop();
  loop.run();
  bool called = false;
  const auto timer = loop.after(1ms, [&] {
    called = true;
    loop.stop();
  });
  loop.run();
  EXPECT_TRUE(called);
}

TEST(Loop, AnExceptionComesOutOfRun) {
  Loop loop;
  const auto timer = loop.after(1ms, [] { throw std::runtime_error("broken"); });
  EXPECT_THAT([&] { loop.run(); }, testing::ThrowsMessage<std::runtime_error>("broken"));
}

TEST(Loop, AChainOfImmediateTimersDoesNotStarveADescriptor) {
  Loop loop;
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  Subscription timer;
  const std::function<void()> spin = [&] { timer = loop.after(0ms, spin); };
  spin();
  Subscription reading = loop.on_ready(ends[0], true, false, [&](Readiness ready) {
    EXPECT_TRUE(ready.readable);
    reading.reset();
    loop.stop();
  });
  ASSERT_EQ(write(ends[1], "x", 1), 1);
  loop.run();
  close(ends[0]);
  EXPECT_EQ(write(ends[1], "x", 1), -1) << "and no SIGPIPE";
  close(ends[1]);
}

TEST(Loop, SignalsArriveOnTheLoopAndSubscriptionsMayOutliveIt) {
  Subscription signal;
  Loop loop;
  int count = 0;
  signal = loop.on_signal(SIGUSR1, [&] {
    ++count;
    loop.stop();
  });
  std::raise(SIGUSR1);
  EXPECT_EQ(count, 0);
  loop.run();
  EXPECT_EQ(count, 1);
}

TEST(WorkerThread, WorksInOrderOffTheLoopAndReportsOnIt) {
  Loop loop;
  WorkerThread worker(loop);
  const auto loop_thread = std::this_thread::get_id();
  std::vector<int> worked;
  std::vector<int> done;
  for (int task = 0; task < 3; ++task) {
    worker.post([&, task] { worked.push_back(std::this_thread::get_id() == loop_thread ? -1 : task); },
                [&, task] {
                  done.push_back(std::this_thread::get_id() == loop_thread ? task : -1);
                  if (task == 2) loop.stop();
                });
  }
  loop.run();
  EXPECT_THAT(worked, ElementsAre(0, 1, 2));
  EXPECT_THAT(done, ElementsAre(0, 1, 2));
}

TEST(WorkerThread, DroppingItFinishesTheWorkAndReportsNoMore) {
  Loop loop;
  auto worker = std::make_unique<WorkerThread>(loop);
  int worked = 0;
  Subscription end;
  worker->post([] {},
               [&] {
                 worker.reset();
                 end = loop.after(10ms, [&] { loop.stop(); });
               });
  for (int task = 0; task < 20; ++task) {
    worker->post(
        [&] {
          std::this_thread::sleep_for(1ms);
          ++worked;
        },
        [] { ADD_FAILURE(); });
  }
  loop.run();
  EXPECT_EQ(worked, 20);
}

}  // namespace
}  // namespace relight

#include "engine/runtime/fair_queue.hpp"

#include "tests/unit/runtime/ports.hpp"

namespace relight {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

struct TakingTurns : OnPorts {
  void finish(const std::string& key) {
    begun.at(key).done({});
    clock.advance(1ms);
  }

  std::map<std::string, Work> begun;
  Manager manager{runtime, Manager::Mode::for_ever, [](const std::string& /*warning*/) {}};
  FairQueue queue{manager, 1, [this](const Work& work) {
                    log.push_back(work.key);
                    begun[work.key] = work;
                  }};
};

TEST_F(TakingTurns, ALateNamespaceDoesNotWaitForAnothersBacklog) {
  for (const char* key : {"busy-3", "busy-2", "busy-1"}) queue.add("busy", key, Instant());
  queue.add("late", "late-1", Instant());
  clock.advance(1ms);
  for (const char* key : {"busy-3", "late-1", "busy-2"}) {
    EXPECT_TRUE(queue.has_backlog());
    finish(key);
  }
  EXPECT_THAT(log, ElementsAre("busy-3", "late-1", "busy-2", "busy-1"));
  EXPECT_FALSE(queue.has_backlog());
}

TEST_F(TakingTurns, TheOldestGoesFirstThoughItWasAddedLast) {
  queue.add("team", "young", Instant(2s));
  EXPECT_FALSE(queue.has_backlog());
  queue.add("team", "old", Instant(1s));
  clock.advance(1ms);
  finish("old");
  EXPECT_THAT(log, ElementsAre("old", "young"));
}

TEST_F(TakingTurns, WorkThatWaitsOnAnotherPartyGivesUpOneSlot) {
  for (const char* key : {"a", "b", "c"}) queue.add("team", key, Instant());
  clock.advance(1ms);
  begun.at("a").release_slot();
  begun.at("a").release_slot();
  finish("a");
  EXPECT_THAT(log, ElementsAre("a", "b"));
  finish("b");
  EXPECT_THAT(log, ElementsAre("a", "b", "c"));
}

}  // namespace
}  // namespace relight

#include "tests/sim/schedule.hpp"

#include "tests/sim/director.hpp"

namespace relight::sim {
namespace {

using namespace std::chrono_literals;

// Counting steps puts the next move in the middle of whatever is going on.
void let_time_pass(Stage& stage) {
  World& world = stage.world;
  if (world.dice.percent(25)) return stage.run_for(world.dice.up_to(40s));
  const int target = world.steps + world.dice.below(30);
  stage.run_until([&] { return world.steps >= target; }, 1s);
}

std::unique_ptr<Director> director_for(Subject subject, Stage& stage) {
  switch (subject) {
    case Subject::queue: return direct_queue(stage);
    case Subject::applications: return direct_applications(stage);
    case Subject::leftovers: return direct_leftovers(stage);
    case Subject::clusters: return direct_clusters(stage);
    default: return direct_submissions(stage);
  }
}

}  // namespace

Subject subject_of(std::uint64_t seed) {
  if (seed % 10 == 6) return Subject::queue;
  if (seed % 10 == 7) return Subject::applications;
  return seed % 10 == 8 ? Subject::leftovers : seed % 10 == 9 ? Subject::clusters : Subject::submissions;
}

Run play(std::uint64_t seed, bool with_transcript, const std::function<Disk()>& new_disk) {
  Stage stage(seed, with_transcript, new_disk);
  Witness& witness = stage.witness;
  const auto director = director_for(subject_of(seed), stage);
  const int most_moves = subject_of(seed) == Subject::submissions ? 8 : 14;
  try {
    director->open();
    for (int moves = stage.world.dice.below(most_moves + 1); moves > 0 && !witness.verdict(); --moves) {
      let_time_pass(stage);
      director->make_a_move();
    }
    let_time_pass(stage);
    if (!witness.verdict()) director->close();
  } catch (const std::exception& error) {
    witness.judge(fmt::format("an exception: {}", error.what()));
  }
  return {witness.verdict(), std::move(stage.world.transcript), stage.world.steps};
}

}  // namespace relight::sim

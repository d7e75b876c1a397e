#pragma once

#include <memory>

#include "tests/sim/stage.hpp"

namespace relight::sim {

// Draws one schedule's moves, and makes them on a stage. There is one kind for each Subject.
class Director {
 public:
  explicit Director(Stage& stage) : stage_(stage) {}
  virtual ~Director() = default;

  virtual void open() = 0;
  virtual void make_a_move() = 0;
  // Stops the faults, and requires that all ends well.
  virtual void close() = 0;

 protected:
  int some_site() { return dice_.below(sites_); }

  // An ordinary submit takes about twenty steps.
  std::optional<int> some_fatal_step(int steps = 32) {
    return dice_.percent(kill_percent_) ? std::optional(dice_.below(steps)) : std::nullopt;
  }

  // All of the world's, by name or as -A.
  std::vector<std::string> every_namespace() {
    return dice_.percent(25) ? std::vector<std::string>() : world_.namespaces;
  }

  void kill_some_process() {
    if (!stage_.processes.empty()) stage_.processes.at(dice_.below(stage_.processes.size())).end("is killed");
  }

  Stage& stage_;
  World& world_ = stage_.world;
  Dice& dice_ = world_.dice;
  Facts& facts_ = stage_.witness.facts;
  const int sites_ = dice_.percent(45) ? 2 : 1;
  const int kill_percent_ = dice_.below(70);
};

std::unique_ptr<Director> direct_submissions(Stage& stage);
std::unique_ptr<Director> direct_queue(Stage& stage);
std::unique_ptr<Director> direct_leftovers(Stage& stage);
std::unique_ptr<Director> direct_clusters(Stage& stage);
std::unique_ptr<Director> direct_applications(Stage& stage);

}  // namespace relight::sim

#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "engine/submission/flows/engine.hpp"
#include "tests/sim/link.hpp"
#include "tests/sim/memory_journal.hpp"
#include "tests/sim/witness.hpp"

namespace relight::sim {

// One process of Relight's: the real engine, on ports that do nothing once it is dead. It lasts as long as its world,
// since what it has sent lands even so.
class Process : Clock, Worker, Journal {
 public:
  // It is killed at that step of its own.
  Process(World& its_world, Witness& its_witness, Party its_party, const Disk& disk, std::optional<int> fatal_step);

  World& world;
  Witness& witness;
  Party party;

  Engine& engine() { return *engine_; }
  // What a command runs on top of the engine. It goes when the process does.
  template <class Command, class... Arguments>
  Command& run(Arguments&&... arguments) {
    auto command = std::make_shared<Command>(*engine_, std::forward<Arguments>(arguments)...);
    commands_.push_back(command);
    return *command;
  }

  bool is_alive() const { return party.is_alive; }
  void end(std::string_view how);
  // Counts one step, and says whether it lives to take it.
  bool takes_step();
  void cancel_kill() { fatal_step_.reset(); }
  void if_alive_after(Millis delay, std::function<void()> callback);

 private:
  Now now() const override;
  Subscription after(Millis delay, std::function<void()> callback) override;
  void post(std::function<void()> work, std::function<void()> done) override;

  std::vector<CommitResult> commit(const std::vector<Record>& records) override;
  OwnerId self() const override { return journal_->self(); }
  std::vector<Submission> find(const Query& query) override { return journal_->find(query); }
  std::vector<Submission> changed(const std::vector<RowVersion>& seen) override { return journal_->changed(seen); }
  std::vector<UsedCollection> used_collections(const std::string& cluster) override {
    return journal_->used_collections(cluster);
  }
  std::vector<std::string> queued_namespaces(const std::string& cluster) override {
    return journal_->queued_namespaces(cluster);
  }
  int position_in_queue(const Submission& queued) override { return journal_->position_in_queue(queued); }
  CountedExecutors counted_executors(std::int64_t row) override { return journal_->counted_executors(row); }
  int count_unfinished_elsewhere(const std::string& cluster) override {
    return journal_->count_unfinished_elsewhere(cluster);
  }
  std::vector<spark_cluster::Transition> undeleted_spark_clusters(const std::string& cluster) override {
    return journal_->undeleted_spark_clusters(cluster);
  }
  RetentionPass remove_old_history(RetentionPass pass) override {
    return journal_->remove_old_history(std::move(pass));
  }
  bool truncate_log() override { return journal_->truncate_log(); }

  std::optional<int> fatal_step_;
  Millis worker_free_at_{0};
  bool commit_failed_ = false;
  Link link_{*this};
  std::unique_ptr<Journal> journal_;
  std::optional<Engine> engine_;
  std::vector<std::shared_ptr<void>> commands_;
};

}  // namespace relight::sim

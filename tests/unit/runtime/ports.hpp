#pragma once

#include <gmock/gmock.h>

#include <map>
#include <memory>

#include "engine/runtime/runtime.hpp"

namespace relight {

class VirtualClock : public Clock {
 public:
  Now now() const override { return {Instant(now_), now_}; }

  Subscription after(Millis delay, std::function<void()> callback) override {
    auto held = std::make_shared<std::function<void()>>(std::move(callback));
    timers_.emplace(now_ + delay, held);
    return held;
  }

  void advance(Millis delay) {
    const Millis end = now_ + delay;
    while (!timers_.empty() && timers_.begin()->first <= end) {
      now_ = timers_.begin()->first;
      if (const auto callback = timers_.extract(timers_.begin()).mapped().lock()) (*callback)();
    }
    now_ = end;
  }

 private:
  Millis now_{0};
  std::multimap<Millis, std::weak_ptr<std::function<void()>>> timers_;
};

inline Reply answered(int status, Json body = Json::object()) {
  return {Delivery::answered, status, std::move(body), status == 200 ? "" : "no"};
}

// Ports that note what they are asked. The journal takes a millisecond, and the test answers the requests.
struct OnPorts : testing::Test, Cluster, Journal, Worker {
  void send(Request request, std::function<void(Reply)> on_reply) override {
    log.push_back(request.method + " " + request.path);
    unanswered.push_back(std::move(on_reply));
  }
  Subscription watch(std::string /*collection*/, WatchHandlers given) override {
    handlers = std::move(given);
    return {};
  }
  void post(std::function<void()> work, std::function<void()> done) override {
    posted.push_back(clock.after(Millis(1), [=] { work(), done(); }));
  }
  std::vector<CommitResult> commit(const std::vector<Record>& records) override {
    if (disk_fails) throw JournalError("disk full");
    log.push_back("commit " + std::to_string(records.size()));
    return std::vector<CommitResult>(records.size());
  }
  OwnerId self() const override { return 1; }
  std::vector<Submission> find(const Query& /*query*/) override { return {}; }
  std::vector<Submission> changed(const std::vector<RowVersion>& /*seen*/) override { return {}; }
  std::vector<UsedCollection> used_collections(const std::string& /*cluster*/) override { return {}; }
  CountedExecutors counted_executors(std::int64_t /*row*/) override { return {}; }
  std::vector<std::string> queued_namespaces(const std::string& /*cluster*/) override { return {}; }
  int position_in_queue(const Submission& /*queued*/) override { return 1; }
  int count_unfinished_elsewhere(const std::string& /*cluster*/) override { return 0; }
  std::vector<spark_cluster::Transition> undeleted_spark_clusters(const std::string& /*cluster*/) override {
    return {};
  }
  RetentionPass remove_old_history(RetentionPass pass) override { return pass; }
  bool truncate_log() override { return true; }

  VirtualClock clock;
  std::vector<std::string> log;
  std::vector<std::function<void(Reply)>> unanswered;
  WatchHandlers handlers;
  std::vector<Subscription> posted;
  bool disk_fails = false;
  Runtime runtime{{clock, *this, *this, *this}, "here", "ada"};
};

}  // namespace relight

#pragma once

#include <memory>

#include "tests/sim/world.hpp"

namespace relight::sim {

class Process;

// One process's way to the API server, with everything that can go wrong on it.
class Link : public Cluster {
 public:
  explicit Link(Process& process) : process_(process) {}

  void send(Request request, std::function<void(Reply)> on_reply) override;
  Subscription watch(std::string collection, WatchHandlers handlers) override;

 private:
  using OnReply = std::function<void(Reply)>;
  struct Sent {
    Request request;
    OnReply on_reply;
  };

  Doom choose_fate(const Request& request);
  // With `then`, its reply comes that long after.
  void land(const std::shared_ptr<Sent>& sent, Millis delay, std::optional<Millis> then = std::nullopt);
  void answer(const std::shared_ptr<Sent>& sent, Millis delay, Reply reply);

  Process& process_;
};

}  // namespace relight::sim

#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "adapters/kube/connection.hpp"
#include "adapters/loop/loop.hpp"
#include "relight/cluster.hpp"

namespace relight::kube {

// The API server, through libcurl. Once the Client is dropped, even inside a callback, no callback follows.
class Client : public Cluster {
 public:
  Client(Loop& loop, Connection connection);
  ~Client() override;

  // A 401 renews the credentials, if they can be, and sends the request once more. Nothing else is retried.
  void send(Request request, std::function<void(Reply)> on_reply) override;
  [[nodiscard]] Subscription watch(std::string collection, WatchHandlers handlers) override;
  // A GET with no deadline whose 2xx body is raw text, such as a pod's log. The Reply is ok() if it all arrived.
  [[nodiscard]] Subscription stream(std::string path, std::function<void(std::string_view)> on_bytes,
                                    std::function<void(Reply)> on_end);

 private:
  class Calls;
  std::unique_ptr<Calls> calls_;
};

}  // namespace relight::kube

#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "relight/cluster.hpp"

namespace relight::kube {

// Each lane has its own connections, so that nothing long-lived or large stands in a write's way.
enum class Lane { requests, watches, logs };

// One HTTP request. Its callbacks come on later turns of the loop, and may drop it.
struct HttpCall {
  Request request;
  Lane lane = Lane::requests;
  std::optional<Millis> deadline;
  // If set, a 2xx body comes here in pieces, and `on_end` then has that status even if the stream was cut.
  std::function<void(std::string_view)> on_bytes;
  std::function<void(Reply)> on_end;
};

}  // namespace relight::kube

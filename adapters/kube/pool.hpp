#pragma once

#include <curl/curl.h>

#include <functional>
#include <map>

#include "adapters/loop/loop.hpp"

namespace relight::kube {

inline constexpr int max_requests_in_flight = 64;  // below the 100 streams that one HTTP/2 connection carries

// A set of connections: one libcurl multi handle, driven by the loop.
class Pool {
 public:
  explicit Pool(Loop& loop);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  // `on_done` must not remove a transfer or drop the pool.
  void add(CURL* transfer, std::function<void(CURLcode)> on_done);
  void remove(CURL* transfer);

  // libcurl sends no pings, and would go on using an HTTP/2 connection that has gone silent. So once a deadline has
  // passed, a pool only finishes what it has, and new transfers get another.
  void retire() { retired_ = true; }
  bool retired() const { return retired_; }

 private:
  struct Followed {
    int wanted = CURL_POLL_NONE;
    Subscription readiness;
  };

  static int on_socket(CURL* transfer, curl_socket_t socket, int wanted, void* self, void* socket_data);
  static int on_timer(CURLM* multi, long delay_ms, void* self);
  void follow(curl_socket_t socket, int wanted);
  void advance(curl_socket_t socket, int events);
  void read_again();
  curl_off_t bytes_received() const;

  Loop& loop_;
  CURLM* multi_;
  std::map<CURL*, std::function<void(CURLcode)>> on_done_;
  std::map<curl_socket_t, Followed> sockets_;
  Subscription timer_;
  Subscription once_quiet_;
  bool retired_ = false;
};

}  // namespace relight::kube

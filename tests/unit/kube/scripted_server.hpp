#pragma once

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "adapters/loop/loop.hpp"

namespace relight::kube {

// An HTTP/1.1 server on loopback that misbehaves to order, which the real one can't be made to.
class ScriptedServer {
 public:
  explicit ScriptedServer(Loop& loop) : loop_(loop), listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener_, generic, size) || listen(listener_, 256) || getsockname(listener_, generic, &size)) abort();
    url = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    sockets_[listener_] = loop.on_ready(listener_, true, false, [this](Readiness) { accept_peer(); });
  }
  ~ScriptedServer() {
    while (!sockets_.empty()) hang_up(sockets_.begin()->first);
  }

  void hang_up(int peer) {
    sockets_.erase(peer);
    close(peer);
  }
  void stop_listening() { hang_up(listener_); }

  static void write(int peer, const std::string& bytes) { send(peer, bytes.data(), bytes.size(), 0); }
  static void answer(int peer, int status, const std::string& body, const std::string& headers = "") {
    write(peer, fmt::format("HTTP/1.1 {} X\r\n{}Content-Length: {}\r\n\r\n{}", status, headers, body.size(), body));
  }

  std::string url;
  std::vector<std::string> requests;  // each must fit in one read
  std::function<void(int peer)> on_request = [](int) {};

 private:
  void accept_peer() {
    const int peer = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
    sockets_[peer] = loop_.on_ready(peer, true, false, [this, peer](Readiness) {
      std::array<char, 4096> bytes{};
      const ssize_t length = read(peer, bytes.data(), bytes.size());
      if (length <= 0) return hang_up(peer);
      requests.emplace_back(bytes.data(), length);
      on_request(peer);
    });
  }

  Loop& loop_;
  int listener_;
  std::map<int, Subscription> sockets_;
};

}  // namespace relight::kube

#pragma once

#include <arpa/inet.h>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <string>

#include "adapters/loop/loop.hpp"

namespace relight {

inline std::string http_request(const std::string& method, const std::string& target, const std::string& body = "") {
  return fmt::format("{} {} HTTP/1.1\r\nHost: test\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}", method,
                     target, body.size(), body);
}

// Sends bytes to a port on loopback.
class RawClient {
 public:
  RawClient(Loop& loop, std::uint16_t port, const std::string& bytes)
      : loop_(loop), fd_(socket(AF_INET, SOCK_STREAM, 0)) {
    const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(fd_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    EXPECT_EQ(write(fd_, bytes.data(), bytes.size()), bytes.size());
  }
  RawClient(const RawClient&) = delete;
  RawClient& operator=(const RawClient&) = delete;
  ~RawClient() { close(fd_); }

  // Runs the loop until the server hangs up or the time is over.
  std::string reply(Millis patience = std::chrono::seconds(20)) {
    std::string text;
    const Subscription timer = loop_.after(patience, [this] { loop_.stop(); });
    const Subscription reading = loop_.on_ready(fd_, true, false, [&](Readiness) {
      std::array<char, 4096> piece{};
      const ssize_t length = read(fd_, piece.data(), piece.size());
      if (length <= 0) return loop_.stop();
      text.append(piece.data(), length);
    });
    loop_.run();
    return text;
  }

  bool was_dropped() const {
    char byte = 0;
    return recv(fd_, &byte, 1, MSG_DONTWAIT) == 0;
  }

 private:
  Loop& loop_;
  int fd_;
};

}  // namespace relight

#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "adapters/loop/loop.hpp"

namespace relight::http {

struct Request {
  std::string method;
  std::string path;  // unescaped, without the query
  std::map<std::string, std::string> query;
  std::map<std::string, std::string> headers;  // by lower-case name
  std::string body;
};

struct Response {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
};

// May be called at once or on any later turn. It does nothing a second time, or once the server is gone.
using Respond = std::function<void(Response)>;
using Handler = std::function<void(Request, Respond)>;

struct Options {
  std::string address = "127.0.0.1";                  // IPv4 or IPv6, in digits
  std::uint16_t port = 0;                             // 0 for any free one
  std::size_t max_body_bytes = std::size_t{4} << 20;  // more is answered with 413
  unsigned max_connections = 256;                     // more wait to be accepted
  std::chrono::seconds idle_timeout{120};             // waiting for the handler does not count
};

// A plain HTTP/1.1 server on the loop, with no routes of its own. A handler may destroy it.
class Server {
 public:
  // Throws BadInput if it cannot listen there.
  Server(Loop& loop, Options options, Handler handler);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  std::uint16_t port() const;

 private:
  class Daemon;
  std::shared_ptr<Daemon> daemon_;
};

}  // namespace relight::http

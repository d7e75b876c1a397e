#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "adapters/http/peer_user.hpp"
#include "adapters/http/tls.hpp"
#include "adapters/loop/loop.hpp"

namespace relight::http {

struct Request {
  std::string method;
  std::string path;                            // unescaped, without the query
  std::map<std::string, std::string> query;    // the values of a repeated name are joined by commas
  std::map<std::string, std::string> headers;  // by lower-case name
  std::string body;
  std::string peer;  // its IP address
  ClientCertificate client_certificate;
  PeerUser peer_user = PeerUser::unknown;  // asked only by a server on loopback

  // "" if there is none.
  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

struct Response {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
  std::map<std::string, std::string> headers;
};

// May be called at once or on any later turn. It does nothing a second time, or once the server is gone.
using Respond = std::function<void(Response)>;
using Handler = std::function<void(Request, Respond)>;

struct Options {
  std::string address = "127.0.0.1";  // IPv4 or IPv6, in digits
  std::uint16_t port = 0;             // 0 for any free one
  std::optional<Tls> tls;
  bool client_certificate_is_optional = false;

  std::size_t max_body_bytes = std::size_t{4} << 20;  // more is answered with 413
  // Past either of these two, clients that have kept the server waiting for `patience` are dropped, the slowest
  // first. If that makes no room, requests are answered with 503.
  unsigned max_connections = 256;
  std::size_t max_arriving_bytes = std::size_t{32} << 20;  // of all unfinished bodies together
  Millis patience = std::chrono::seconds(1);

  // Sees each request before its body is read, and may answer it instead of the handler.
  std::function<std::optional<Response>(const Request&)> screen;
  // Words the server's own 413 and 503.
  std::function<Response(int status, const std::string& message)> refusal = [](int status, const std::string& message) {
    return Response{status, message + "\n", "text/plain"};
  };
};

// An HTTP/1.1 server on the loop, with no routes of its own. A handler may destroy it.
class Server {
 public:
  // Throws BadInput if it cannot listen there, or cannot use the TLS files.
  Server(Loop& loop, Options options, Handler handler);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  std::uint16_t port() const;
  // Every request that the handler was given has had its reply sent.
  bool is_idle() const;
  // For the connections to come, of a server that began with TLS. False if the files are those in use.
  bool renew(Tls tls);

 private:
  class Daemon;
  std::shared_ptr<Daemon> daemon_;
};

}  // namespace relight::http

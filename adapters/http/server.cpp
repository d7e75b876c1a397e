#include "adapters/http/server.hpp"

#include <fmt/format.h>
#include <microhttpd.h>
#include <netdb.h>

#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "relight/error.hpp"

namespace relight::http {
namespace {

std::map<std::string, std::string> values_of(MHD_Connection* connection, MHD_ValueKind kind) {
  std::map<std::string, std::string> values;
  const auto add = [](void* into, MHD_ValueKind of, const char* key, const char* value) {
    std::string name = key;
    if (of == MHD_HEADER_KIND) {
      for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
    (*static_cast<decltype(values)*>(into))[name] = value ? value : "";
    return MHD_YES;
  };
  MHD_get_connection_values(connection, kind, add, &values);
  return values;
}

MHD_Result send_response(MHD_Connection* connection, Response response) {
  const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> native(
      MHD_create_response_from_buffer(response.body.size(), response.body.data(), MHD_RESPMEM_MUST_COPY),
      MHD_destroy_response);
  if (!native) return MHD_NO;
  MHD_add_response_header(native.get(), MHD_HTTP_HEADER_CONTENT_TYPE, response.content_type.c_str());
  return MHD_queue_response(connection, response.status, native.get());
}

}  // namespace

// libmicrohttpd is not reentrant, so a whole request is only set aside while it runs, and handled afterwards.
class Server::Daemon : public std::enable_shared_from_this<Daemon> {
 public:
  Daemon(Loop& loop, Options options, Handler handler)
      : loop_(loop), options_(std::move(options)), handler_(std::move(handler)) {
    listen();
    const int events = MHD_get_daemon_info(native_, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    watching_ = loop.on_ready(events, true, false, [this](Readiness) { run(); });
  }

  void stop() {
    watching_.reset();
    timer_.reset();
    for (const auto& [connection, exchange] : exchanges_) {
      if (std::exchange(exchange->suspended, false)) MHD_resume_connection(connection);
    }
    MHD_stop_daemon(std::exchange(native_, nullptr));
  }

  std::uint16_t port() const { return MHD_get_daemon_info(native_, MHD_DAEMON_INFO_BIND_PORT)->port; }

 private:
  // One request, from its first line until its reply has gone.
  struct Exchange {
    Request request;
    bool too_large = false;
    bool suspended = false;
    std::optional<Response> response;
  };

  void listen() {
    const auto refusal = [&](const char* cause) {
      return BadInput(fmt::format("cannot listen on {} port {}: {}", options_.address, options_.port, cause));
    };
    const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (getaddrinfo(options_.address.c_str(), std::to_string(options_.port).c_str(), &hints, &found) != 0) {
      throw refusal("that is not an IP address");
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, freeaddrinfo);
    const unsigned flags =
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (address->ai_family == AF_INET6 ? MHD_USE_IPv6 : 0);
    native_ = MHD_start_daemon(flags, options_.port, nullptr, nullptr, &on_progress, this, MHD_OPTION_SOCK_ADDR,
                               address->ai_addr, MHD_OPTION_CONNECTION_LIMIT, options_.max_connections,
                               MHD_OPTION_CONNECTION_TIMEOUT, static_cast<unsigned>(options_.idle_timeout.count()),
                               MHD_OPTION_NOTIFY_COMPLETED, &on_completed, this, MHD_OPTION_END);
    if (!native_) throw refusal(std::strerror(errno));
  }

  void run() {
    const auto kept_alive = shared_from_this();
    const unsigned before = connection_count();
    MHD_run(native_);
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    // At its limit of connections it stops listening, and starts again only in the run after one has closed.
    if (connection_count() < before || MHD_get_timeout(native_, &wait_ms) == MHD_YES) run_after(Millis(wait_ms));
    for (MHD_Connection* connection : std::exchange(whole_, {})) {
      if (!native_) return;
      const std::shared_ptr<Exchange>& exchange = exchanges_.at(connection);
      handler_(std::move(exchange->request), responder(connection, exchange));
    }
  }

  void run_after(Millis delay) {
    timer_ = loop_.after(delay, [this] { run(); });
  }

  unsigned connection_count() const {
    return MHD_get_daemon_info(native_, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections;
  }

  Respond responder(MHD_Connection* connection, const std::shared_ptr<Exchange>& waiting) {
    // An exchange is suspended only while its daemon runs.
    return [this, connection, weak = std::weak_ptr(waiting)](Response response) {
      const auto exchange = weak.lock();
      if (!exchange || !std::exchange(exchange->suspended, false)) return;
      exchange->response = std::move(response);
      MHD_resume_connection(connection);
      run_after(Millis(0));
    };
  }

  static MHD_Result on_progress(void* self, MHD_Connection* connection, const char* path, const char* method,
                                const char* /*version*/, const char* data, std::size_t* size, void** begun) {
    auto& daemon = *static_cast<Daemon*>(self);
    MHD_Result result = MHD_NO;
    daemon.loop_.guard([&] {
      const bool first_call = std::exchange(*begun, self) == nullptr;
      result = first_call ? daemon.begin(connection, method, path)
                          : daemon.proceed(connection, {data, std::exchange(*size, 0)});
    });
    return result;
  }

  static void on_completed(void* self, MHD_Connection* connection, void** /*begun*/,
                           MHD_RequestTerminationCode /*why*/) {
    static_cast<Daemon*>(self)->exchanges_.erase(connection);
  }

  MHD_Result begin(MHD_Connection* connection, const char* method, const char* path) {
    Request request{method, path, values_of(connection, MHD_GET_ARGUMENT_KIND), values_of(connection, MHD_HEADER_KIND)};
    const auto length = request.headers.find("content-length");
    if (length != request.headers.end() &&
        std::strtoull(length->second.c_str(), nullptr, 10) > options_.max_body_bytes) {
      return refuse_size(connection);
    }
    exchanges_[connection] = std::make_shared<Exchange>(Exchange{std::move(request)});
    return MHD_YES;
  }

  // Called with each piece of the body, then with none, and again once there is a response.
  MHD_Result proceed(MHD_Connection* connection, std::string_view piece) {
    Exchange& exchange = *exchanges_.at(connection);
    if (!piece.empty()) {
      exchange.too_large |= exchange.request.body.size() + piece.size() > options_.max_body_bytes;
      if (!exchange.too_large) exchange.request.body += piece;
      return MHD_YES;
    }
    if (exchange.too_large) return refuse_size(connection);
    if (exchange.response) return send_response(connection, std::move(*exchange.response));
    exchange.suspended = true;
    MHD_suspend_connection(connection);
    whole_.push_back(connection);
    return MHD_YES;
  }

  MHD_Result refuse_size(MHD_Connection* connection) const {
    return send_response(
        connection,
        {413, fmt::format("the body is over the limit of {} bytes\n", options_.max_body_bytes), "text/plain"});
  }

  Loop& loop_;
  Options options_;
  Handler handler_;
  MHD_Daemon* native_ = nullptr;
  std::map<MHD_Connection*, std::shared_ptr<Exchange>> exchanges_;
  std::vector<MHD_Connection*> whole_;  // suspended, and not yet given to the handler
  Subscription watching_;
  Subscription timer_;
};

Server::Server(Loop& loop, Options options, Handler handler)
    : daemon_(std::make_shared<Daemon>(loop, std::move(options), std::move(handler))) {}

Server::~Server() { daemon_->stop(); }

std::uint16_t Server::port() const { return daemon_->port(); }

}  // namespace relight::http

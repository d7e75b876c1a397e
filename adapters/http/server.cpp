#include "adapters/http/server.hpp"

#include <fmt/format.h>
#include <microhttpd.h>
#include <netdb.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "adapters/http/address.hpp"
#include "adapters/http/lingering_close.hpp"
#include "adapters/http/message.hpp"
#include "relight/error.hpp"

namespace relight::http {
namespace {

constexpr std::chrono::seconds idle_timeout{120};  // waiting for the handler does not count

int socket_of(MHD_Connection* connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

// libmicrohttpd will not start without a certificate, though each connection is then given its own.
std::vector<MHD_OptionItem> tls_options(std::optional<Tls>& tls) {
  static std::string priorities = "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1";
  std::vector<MHD_OptionItem> items;
  if (tls) {
    items = {{MHD_OPTION_HTTPS_MEM_CERT, 0, tls->certificate.data()},
             {MHD_OPTION_HTTPS_MEM_KEY, 0, tls->key.data()},
             {MHD_OPTION_HTTPS_PRIORITIES, 0, priorities.data()}};
  }
  items.push_back({MHD_OPTION_END, 0, nullptr});
  return items;
}

}  // namespace

// libmicrohttpd is not reentrant, so a whole request is only set aside while it runs, and handled afterwards.
class Server::Daemon : public std::enable_shared_from_this<Daemon> {
 public:
  Daemon(Loop& loop, Options options, Handler handler)
      : loop_(loop), options_(std::move(options)), tls_(options_.tls), handler_(std::move(handler)), lingering_(loop) {
    listen();
    const int events = MHD_get_daemon_info(native_, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    watching_ = loop.on_ready(events, true, false, [this](Readiness) { run(); });
  }

  void stop() {
    watching_.reset();
    timer_.reset();
    for (const auto& [connection, client] : clients_) {
      if (client.exchange && std::exchange(client.exchange->suspended, false)) MHD_resume_connection(connection);
    }
    MHD_stop_daemon(std::exchange(native_, nullptr));
  }

  std::uint16_t port() const { return MHD_get_daemon_info(native_, MHD_DAEMON_INFO_BIND_PORT)->port; }

  bool is_idle() const {
    return std::none_of(clients_.begin(), clients_.end(),
                        [](const auto& entry) { return entry.second.exchange && entry.second.exchange->whole; });
  }

  bool renew(Tls tls) {
    if (!tls_ || tls_->has_same_files(tls)) return false;
    tls_ = std::move(tls);
    return true;
  }

 private:
  // One request, from its first line until its reply has been sent.
  struct Exchange {
    Request request;
    bool whole = false;
    bool suspended = false;
    std::optional<Response> response;
  };

  struct ClientState {
    Millis awaited_since{};  // when its turn to send or to read began
    std::shared_ptr<Exchange> exchange;
    std::size_t arriving_bytes = 0;
    bool refused_early = false;
    PeerUser user = PeerUser::unknown;
  };

  bool checks_clients() const { return tls_ && !tls_->client_authority.empty(); }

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
    const unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (options_.tls ? MHD_USE_TLS : 0) |
                           (address->ai_family == AF_INET6 ? MHD_USE_DUAL_STACK : 0);
    // A connection has to be accepted to be told that there are too many.
    const unsigned accepted = options_.max_connections + options_.max_connections / 2 + 1;
    native_ = MHD_start_daemon(flags, options_.port, nullptr, nullptr, &on_progress, this,                  //
                               MHD_OPTION_SOCK_ADDR, address->ai_addr,                                      //
                               MHD_OPTION_CONNECTION_LIMIT, accepted,                                       //
                               MHD_OPTION_CONNECTION_TIMEOUT, static_cast<unsigned>(idle_timeout.count()),  //
                               MHD_OPTION_NOTIFY_CONNECTION, &on_connection, this,                          //
                               MHD_OPTION_NOTIFY_COMPLETED, &on_completed, this,                            //
                               MHD_OPTION_UNESCAPE_CALLBACK, &unescape_without_nul, nullptr,                //
                               MHD_OPTION_ARRAY, tls_options(options_.tls).data(), MHD_OPTION_END);
    if (!native_) throw refusal(std::strerror(errno));
  }

  void run() {
    const auto kept_alive = shared_from_this();
    any_closed_ = false;
    MHD_run(native_);
    MHD_UNSIGNED_LONG_LONG wait_ms = Millis(idle_timeout).count();
    MHD_get_timeout(native_, &wait_ms);
    // At its limit of connections it stops listening, and starts again only in the run after one has closed.
    const Millis wait(any_closed_ ? 0 : wait_ms);
    run_after(make_room() ? wait : std::min(wait, options_.patience / 4));
    for (MHD_Connection* connection : std::exchange(whole_, {})) {
      if (!native_) return;
      const std::shared_ptr<Exchange>& exchange = clients_.at(connection).exchange;
      handler_(std::move(exchange->request), responder(connection, exchange));
    }
  }

  void run_after(Millis delay) {
    timer_ = loop_.after(delay, [this] { run(); });
  }

  // Drops slow clients, other than `spared`, until the limits hold. False if they still do not.
  bool make_room(MHD_Connection* spared = nullptr) {
    const auto is_crowded = [this] { return clients_.size() > options_.max_connections; };
    while (is_crowded() || arriving_bytes_ > options_.max_arriving_bytes) {
      MHD_Connection* slowest = nullptr;
      Millis since = loop_.now().steady - options_.patience;
      for (const auto& [connection, client] : clients_) {
        const bool waits_for_us = client.exchange && client.exchange->suspended;
        const bool makes_room = is_crowded() || client.arriving_bytes > 0;
        if (connection == spared || waits_for_us || !makes_room || client.awaited_since > since) continue;
        slowest = connection;
        since = client.awaited_since;
      }
      if (!slowest) return false;
      shutdown(socket_of(slowest), SHUT_RDWR);
      forget(slowest);
    }
    return true;
  }

  void forget(MHD_Connection* connection) {
    arriving_bytes_ -= clients_.at(connection).arriving_bytes;
    clients_.erase(connection);
  }

  Respond responder(MHD_Connection* connection, const std::shared_ptr<Exchange>& waiting) {
    // An exchange is suspended only while its daemon runs.
    return [this, connection, weak = std::weak_ptr(waiting)](Response response) {
      const auto exchange = weak.lock();
      if (!exchange || !std::exchange(exchange->suspended, false)) return;
      exchange->response = std::move(response);
      clients_.at(connection).awaited_since = loop_.now().steady;
      MHD_resume_connection(connection);
      run_after(Millis(0));
    };
  }

  static void on_connection(void* self, MHD_Connection* connection, void** /*unused*/,
                            MHD_ConnectionNotificationCode event) {
    auto& daemon = *static_cast<Daemon*>(self);
    daemon.loop_.guard(
        [&] { event == MHD_CONNECTION_NOTIFY_STARTED ? daemon.opened(connection) : daemon.closed(connection); });
  }

  static MHD_Result on_progress(void* self, MHD_Connection* connection, const char* path, const char* method,
                                const char* /*version*/, const char* data, std::size_t* size, void** begun) {
    auto& daemon = *static_cast<Daemon*>(self);
    MHD_Result result = MHD_NO;
    if (!daemon.clients_.contains(connection)) return result;  // it was dropped
    daemon.loop_.guard([&] {
      const bool first_call = std::exchange(*begun, self) == nullptr;
      result = first_call ? daemon.begin(connection, read_head(connection, method, path))
                          : daemon.proceed(connection, {data, std::exchange(*size, 0)});
    });
    return result;
  }

  static void on_completed(void* self, MHD_Connection* connection, void** /*begun*/,
                           MHD_RequestTerminationCode /*why*/) {
    auto& clients = static_cast<Daemon*>(self)->clients_;
    if (const auto found = clients.find(connection); found != clients.end()) found->second.exchange.reset();
  }

  void opened(MHD_Connection* connection) {
    if (tls_) {
      secure(connection, *tls_, options_.client_certificate_is_optional);
      credentials_in_use_[connection] = tls_->credentials;
    }
    ClientState& client = clients_[connection] = {loop_.now().steady};
    if (is_loopback(options_.address)) client.user = peer_user_of(socket_of(connection));
  }

  void closed(MHD_Connection* connection) {
    any_closed_ = true;
    credentials_in_use_.erase(connection);
    if (!clients_.contains(connection)) return;
    if (native_ && clients_.at(connection).refused_early) lingering_.keep(socket_of(connection));
    forget(connection);
  }

  MHD_Result begin(MHD_Connection* connection, Request request) {
    if (checks_clients()) request.client_certificate = client_certificate_of(connection);
    ClientState& client = clients_.at(connection);
    request.peer_user = client.user;
    if (auto refusal = check_head(connection, request)) {
      client.refused_early = true;
      return send_response(connection, std::move(*refusal));
    }
    client.awaited_since = loop_.now().steady;
    client.exchange = std::make_shared<Exchange>(Exchange{std::move(request)});
    return MHD_YES;
  }

  std::optional<Response> check_head(MHD_Connection* connection, const Request& request) {
    if (auto refusal = options_.screen ? options_.screen(request) : std::nullopt) return refusal;
    if (std::strtoull(request.header("content-length").c_str(), nullptr, 10) > options_.max_body_bytes)
      return too_large();
    return make_room(connection) ? std::nullopt : std::optional(too_busy());
  }

  // Called with each piece of the body, then with none, and again once there is a response.
  MHD_Result proceed(MHD_Connection* connection, std::string_view piece) {
    ClientState& client = clients_.at(connection);
    Exchange& exchange = *client.exchange;
    if (!piece.empty()) {
      if (!exchange.response) take(connection, client, piece);
      return MHD_YES;
    }
    if (exchange.response) return send_response(connection, std::move(*exchange.response));
    arriving_bytes_ -= std::exchange(client.arriving_bytes, 0);
    exchange.whole = exchange.suspended = true;
    MHD_suspend_connection(connection);
    whole_.push_back(connection);
    return MHD_YES;
  }

  // libmicrohttpd cannot answer in the middle of a body, so a refusal waits while the rest is thrown away.
  void take(MHD_Connection* connection, ClientState& client, std::string_view piece) {
    Exchange& exchange = *client.exchange;
    client.arriving_bytes += piece.size();
    arriving_bytes_ += piece.size();
    if (client.arriving_bytes > options_.max_body_bytes) {
      exchange.response = too_large();
    } else if (arriving_bytes_ > options_.max_arriving_bytes && !make_room(connection)) {
      exchange.response = too_busy();
    } else {
      exchange.request.body += piece;
      return;
    }
    arriving_bytes_ -= std::exchange(client.arriving_bytes, 0);
    std::string().swap(exchange.request.body);
  }

  Response too_large() const {
    return options_.refusal(413, fmt::format("the body is over the limit of {} bytes", options_.max_body_bytes));
  }

  Response too_busy() const {
    return options_.refusal(503, fmt::format("the server is at its limit of {} connections or {} bytes arriving",
                                             options_.max_connections, options_.max_arriving_bytes));
  }

  Loop& loop_;
  Options options_;
  std::optional<Tls> tls_;                                               // the latest
  std::map<MHD_Connection*, std::shared_ptr<void>> credentials_in_use_;  // dropped clients' too, until they close
  Handler handler_;
  MHD_Daemon* native_ = nullptr;
  std::map<MHD_Connection*, ClientState> clients_;  // all that are open and have not been dropped
  std::size_t arriving_bytes_ = 0;                  // the sum of theirs
  std::vector<MHD_Connection*> whole_;              // suspended, and not yet given to the handler
  bool any_closed_ = false;                         // in this run
  LingeringClose lingering_;
  Subscription watching_;
  Subscription timer_;
};

Server::Server(Loop& loop, Options options, Handler handler)
    : daemon_(std::make_shared<Daemon>(loop, std::move(options), std::move(handler))) {}

Server::~Server() { daemon_->stop(); }

std::uint16_t Server::port() const { return daemon_->port(); }

bool Server::is_idle() const { return daemon_->is_idle(); }

bool Server::renew(Tls tls) { return daemon_->renew(std::move(tls)); }

}  // namespace relight::http

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "adapters/api/api.hpp"
#include "adapters/api/submit_request.hpp"
#include "adapters/app/serve/backend.hpp"
#include "adapters/app/serve/controllers.hpp"
#include "adapters/app/serve/poller.hpp"
#include "adapters/base/duration.hpp"
#include "adapters/base/environment.hpp"
#include "adapters/base/log.hpp"
#include "adapters/http/address.hpp"

namespace relight::app {
namespace {

// A listener accepts 50% more than its limit, to answer them with 503. The total stays below 1024 descriptors.
constexpr unsigned max_api_connections = 512;
constexpr unsigned max_probe_connections = 32;

// With SCHED_BATCH a reply that wakes the daemon preempts no other program, so on a busy machine replies are handled
// in batches, which costs less CPU. Later threads inherit it. If the kernel refuses, nothing else changes.
void wake_without_preempting() {
  const sched_param no_priority{};
  if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &no_priority);
}

bool admits_only_own_user(const ServeFlags& flags) {
  return !flags.token_file && !flags.client_ca && !flags.kubernetes_auth && !flags.allow_unauthenticated;
}

http::Options api_listener(const ServeFlags& flags) {
  const http::Address address = http::parse_address(flags.listen, "--listen");
  const bool is_exposed = !http::is_loopback(address.host);
  if (is_exposed && admits_only_own_user(flags)) {
    throw BadInput(fmt::format(
        "--listen {} reaches beyond loopback, where anyone could start pods with this daemon's permissions; "
        "give --kubernetes-auth, --token-file or --client-ca, or else --allow-unauthenticated",
        flags.listen));
  }
  if (is_exposed && (flags.token_file || flags.kubernetes_auth) && !flags.tls_cert && !flags.allow_token_without_tls) {
    throw BadInput(
        fmt::format("--listen {} reaches beyond loopback, so the token would cross the network in clear; "
                    "give --tls-cert and --tls-key, or else --allow-token-without-tls",
                    flags.listen));
  }
  http::Options listener{.address = address.host,
                         .port = address.port,
                         .client_certificate_is_optional = flags.kubernetes_auth,
                         .max_connections = max_api_connections};
  if (flags.tls_cert) listener.tls = http::read_tls(*flags.tls_cert, *flags.tls_key, flags.client_ca);
  if (is_exposed && !listener.tls) log::warning("without --tls-cert, requests cross the network in clear");
  return listener;
}

// `relight serve`, from its listeners to its last reply.
class Daemon {
 public:
  // The journal comes last, so that bad input leaves nothing written.
  Daemon(const ConfigFlags& config, const RecoveryFlags& recovery_flags, const ServeFlags& flags)
      : flags_(flags),
        drain_timeout_(parse_duration(flags_.drain_timeout, "--drain-timeout")),
        listener_(api_listener(flags_)),
        guard_{.on_loopback = http::is_loopback(listener_.address),
               .more_hosts = flags_.allowed_hosts,
               .asks_kubernetes = flags_.kubernetes_auth,
               .token_needs_certificate = flags_.client_ca.has_value()},
        session_(connection_for(config)),
        loop_(session_.loop) {
    RecoverySettings recovery(config, recovery_flags);
    Examiner examiner = examiner_for(config.log_tail);
    check_controller_flags(flags_);
    if (flags_.spark_version) api::check_spark_version(*flags_.spark_version);
    recovery.complete(config, session_);
    const std::vector<std::string>& namespaces = recovery.options.namespaces = recovery.options.watched;
    if (admits_only_own_user(flags_)) guard_.own_user = login_name();
    if (flags_.token_file) follow_token(*flags_.token_file);
    if (flags_.tls_cert && flags_.tls_key) follow_tls(*flags_.tls_cert, *flags_.tls_key);
    listen();
    for (const int number : {SIGINT, SIGTERM}) signals_.push_back(loop_.on_signal(number, [this] { on_signal(); }));
    backend_.emplace(session_, journal_path(config.journal), metrics_);
    backend_->engine().active.use_examiner(std::move(examiner));
    backend_->engine().active.learn_kubernetes_user();
    add_daemon_controllers(backend_->manager(), backend_->engine(), recovery, flags_, session_.server, metrics_);
    backend_->manager().start();
    api_.emplace(*backend_, reviews_.emplace(backend_->engine().api, loop_), metrics_, loop_,
                 api::ServedScope{namespaces, flags_.spark_version});
    log::write(log::Level::info, "listening",
               {{"address", listener_.address},
                {"port", std::to_string(server_->port())},
                {"probe_port", probe_server_ ? std::to_string(probe_server_->port()) : ""},
                {"cluster", session_.cluster},
                {"namespaces", config.all_namespaces ? "*" : fmt::to_string(fmt::join(namespaces, ","))}});
  }

  // Logs a failure itself, since printing it could block on a full pipe.
  Result<void> run() {
    Result<void> ended;
    try {
      check();
      loop_.run();
      ended = backend_->check_journal();
    } catch (const std::exception& error) {
      ended = fail(Error::Kind::unsettled, error.what());
    }
    log::write(ended ? log::Level::info : log::Level::error, "stopped",
               {{"reason", ended ? "" : ended.error().message}});
    return ended;
  }

 private:
  void listen() {
    server_.emplace(loop_, api::guarded(listener_, guard_, metrics_),
                    [this](http::Request request, const http::Respond& respond) {
                      api::Principal principal = guard_.principal(request);
                      api_->handle(std::move(request), std::move(principal), respond);
                    });
    if (!flags_.probe_listen) return;
    const http::Address address = http::parse_address(*flags_.probe_listen, "--probe-listen");
    probe_guard_ = {http::is_loopback(address.host), flags_.allowed_hosts};
    const http::Options listener{
        .address = address.host, .port = address.port, .max_body_bytes = 0, .max_connections = max_probe_connections};
    probe_server_.emplace(
        loop_, api::guarded(listener, probe_guard_, metrics_),
        [this](const http::Request& request, const http::Respond& respond) { api_->handle_probe(request, respond); });
  }

  void follow_token(const std::string& file) {
    guard_.token = api::read_token(file);
    reload<std::string>(
        token_poller_, {file}, [file] { return api::read_token(file); },
        [this](const std::string& token) { guard_.token = token; });
  }

  void follow_tls(const std::string& certificate, const std::string& key) {
    std::vector files{certificate, key};
    if (flags_.client_ca) files.push_back(*flags_.client_ca);
    reload<http::Tls>(
        tls_poller_, files, [=, this] { return http::read_tls(certificate, key, flags_.client_ca); },
        [this](const http::Tls& tls) {
          if (server_->renew(tls)) log::info("new connections use the renewed TLS files");
        });
  }

  // A mounted Secret or a renewal changes credentials in place. A pipe can be read only once, so it is not reloaded.
  template <class T>
  void reload(std::optional<Poller<T>>& poller, const std::vector<std::string>& files, const std::function<T()>& read,
              const std::function<void(const T&)>& use) {
    if (std::ranges::any_of(files, [](const std::string& file) { return std::filesystem::is_other(file); })) return;
    const auto try_read = [read]() -> Result<T> {
      try {
        return read();
      } catch (const BadInput& error) {
        return fail(Error::Kind::bad_input, error.what());
      }
    };
    poller.emplace(loop_, std::chrono::seconds(5), try_read,
                   [use, warned = std::string()](const Result<T>& got) mutable {
                     const std::string trouble = got ? "" : got.error().message;
                     if (got) use(*got);
                     if (std::exchange(warned, trouble) != trouble && !got)
                       log::warning(trouble + "; what was read before still holds");
                   });
  }

  void on_signal() {
    if (drain_deadline_) std::_Exit(static_cast<int>(Error::Kind::unsettled));
    drain("a signal");
    check();
  }

  // Unlike an interrupted command it takes nothing back: its callers are waiting, or will try again.
  void drain(const std::string& cause) {
    log::write(log::Level::info, "draining", {{"reason", cause}, {"in_flight", std::to_string(api_->in_flight())}});
    drain_deadline_ = loop_.now().steady + drain_timeout_;
    api_->drain();
    backend_->manager().stop();
  }

  void check() {
    if (const auto journal = backend_->check_journal(); !drain_deadline_ && !journal) drain(journal.error().message);
    const bool is_engine_idle = backend_->engine().active.empty() && !backend_->manager().is_resigning();
    if (drain_deadline_ && api_->in_flight() == 0 && is_engine_idle && server_->is_idle()) return loop_.stop();
    if (drain_deadline_ && loop_.now().steady >= *drain_deadline_) {
      log::warning("--drain-timeout is over; the next recovery will settle what is still in flight");
      return loop_.stop();
    }
    check_timer_ = loop_.after(Millis(drain_deadline_ ? 10 : 250), [this] { check(); });
  }

  const ServeFlags& flags_;
  const Millis drain_timeout_;
  const http::Options listener_;
  api::Guard guard_, probe_guard_;
  api::Metrics metrics_;
  Session session_;
  Loop& loop_;
  std::optional<Poller<std::string>> token_poller_;
  std::optional<Poller<http::Tls>> tls_poller_;
  std::vector<Subscription> signals_;
  std::optional<DaemonBackend> backend_;
  std::optional<api::Reviews> reviews_;
  std::optional<api::Api> api_;
  std::optional<http::Server> server_, probe_server_;  // the first to go, so that a successor can listen
  std::optional<Millis> drain_deadline_;
  Subscription check_timer_;
};

}  // namespace

void serve(const ConfigFlags& config, const RecoveryFlags& recovery, const ServeFlags& flags) {
  std::signal(SIGXFSZ, SIG_IGN);  // so that a journal at `ulimit -f` fails a commit, and the log says so
  wake_without_preempting();
  log::use_format(flags.log_format == "json" ? log::Format::json : log::Format::text);
  std::shared_ptr<void> log_flusher(nullptr, [](void*) { log::finish(); });
  const Result<void> ended = Daemon(config, recovery, flags).run();
  log_flusher.reset();
  if (!ended) std::exit(static_cast<int>(Error::Kind::unsettled));  // the log says why, in its own format
}

}  // namespace relight::app

#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "adapters/api/backend.hpp"
#include "adapters/api/grants.hpp"
#include "adapters/api/guard.hpp"
#include "adapters/api/metrics.hpp"
#include "adapters/http/server.hpp"
#include "relight/clock.hpp"

namespace relight::api {

// On requests that wait for the backend.
struct Limits {
  int submits = 256;
  int more_requests = 64;  // of other kinds, once there is no room for submits
  int history_calls = 32;  // among those, so that open pages leave room to cancel
  int log_reads = 8;       // likewise, and each may hold some MiB
  std::size_t body_bytes = std::size_t{16} << 20;
};

// What the daemon serves.
struct ServedScope {
  std::vector<std::string> namespaces;       // none means all
  std::optional<std::string> spark_version;  // for requests that name none
};

// Makes a listener check each request with `guard`. Its refusals get the routes' error format and metrics.
http::Options guarded(http::Options options, const Guard& guard, Metrics& metrics);

// The routes.
class Api {
 public:
  Api(Backend& backend, Reviews& reviews, Metrics& metrics, Clock& clock, ServedScope scope, Limits limits = {})
      : backend_(backend),
        reviews_(reviews),
        metrics_(metrics),
        clock_(clock),
        scope_(std::move(scope)),
        limits_(limits) {}

  void handle(http::Request request, Principal principal, const http::Respond& respond);
  // Only /healthz, /readyz and /metrics.
  void handle_probe(const http::Request& request, const http::Respond& respond);

  // From now on it takes no more work, and is not ready.
  void drain() { draining_ = true; }
  int in_flight() const { return in_flight_; }

 private:
  using OnLatest = std::function<void(const Submission&)>;

  using OnGrants = std::function<void(const std::vector<Grant>&)>;

  struct Exchange {
    http::Request request;
    Principal principal;
    http::Respond respond;
  };
  using Call = std::shared_ptr<Exchange>;

  // Runs a part of a route, and answers for it if it throws BadInput.
  static void attempt(const Call& call, const std::function<void()>& part);
  // Counts the request as in flight while Kubernetes is asked. `next` follows unless that fails.
  template <class Answer>
  void review(const Call& call, const std::function<void(Callback<Answer>)>& ask,
              std::function<void(const Answer&)> next);
  void identify(const Call& call);
  // Finds where the caller has each permission.
  void authorize(const Call& call, const std::vector<Permission>& permissions,
                 const std::vector<std::string>& namespaces, const OnGrants& next);
  // Throws BadRequest unless the grant covers that namespace.
  static void require(const Grant& grant, const Principal& principal, const Permission& permission,
                      const std::string& ns, const std::string& id = "");
  // For a route about submissions: `next` gets the namespaces to look in, and the grants of `own` and to see logs.
  using OnScope = std::function<void(const std::vector<std::string>& namespaces, const Grant& own, const Grant& logs)>;
  void narrow_to_caller(const Call& call, const Permission& own, const OnScope& next);

  void route(const Call& call);
  void submit(const Call& call);
  void pass_on(const Call& call, ParsedSubmit parsed, std::chrono::steady_clock::time_point start);
  void read_history(const Call& call);
  void read_submission(const Call& call);
  void read_log(const Call& call);
  void cancel(const Call& call);
  void probe(const Call& call);
  void scrape(const http::Respond& respond);

  Result<void> check_room(const http::Request& request) const;
  // Counts the request as in flight until it is answered.
  http::Respond admit(const http::Request& request, const http::Respond& respond);
  // The same for a kind of request that has a limit of its own. Nothing if it has been refused.
  std::optional<http::Respond> admit_among(int& waiting, int most, std::string_view kind, const http::Request& request,
                                           const http::Respond& respond);
  bool serves(const std::string& ns) const;
  std::vector<std::string> namespaces_of(const http::Request& request) const;
  // Answers by itself if the id is unknown or ambiguous.
  void find_latest(const Query& query, const http::Respond& respond, const OnLatest& found);

  Backend& backend_;
  Reviews& reviews_;
  Metrics& metrics_;
  Clock& clock_;
  ServedScope scope_;
  Limits limits_;
  bool draining_ = false;
  int in_flight_ = 0;
  int history_calls_ = 0;
  int log_reads_ = 0;
  std::size_t bytes_in_flight_ = 0;
  std::vector<http::Respond> scrapes_;  // all waiting for one count of the journal
};

}  // namespace relight::api

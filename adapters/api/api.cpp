#include "adapters/api/api.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "adapters/api/history_routes.hpp"
#include "adapters/api/page.hpp"
#include "adapters/api/parameters.hpp"
#include "adapters/api/replies.hpp"
#include "adapters/api/submit_request.hpp"
#include "adapters/base/log.hpp"
#include "adapters/base/text.hpp"
#include "adapters/spark/java_text.hpp"
#include "adapters/spark/validation.hpp"
#include "relight/record_json.hpp"

namespace relight::api {
namespace {

constexpr std::string_view submit_path = "/api/v1/spark-submit";
constexpr std::string_view item_prefix = "/api/v1/submissions/";
constexpr std::string_view logs_path = "/api/v1/logs";
constexpr std::string_view openapi_path = "/api/v1/openapi.json";
constexpr std::string_view openapi_document =
#include "adapters/api/openapi.inc"
    ;

Error overload(std::string message) { return {.message = std::move(message), .overloaded = true}; }

bool is_probe(const std::string& path) { return path == "/healthz" || path == "/readyz" || path == "/metrics"; }

// It becomes a label of a metric, so it must have few values.
std::string route_of(const std::string& path) {
  if (path.starts_with(item_prefix)) return "/api/v1/submissions/{id}";
  if (is_page_file(path)) return "/";
  if (path == submit_path || path == logs_path || path == openapi_path) return path;
  return is_probe(path) || is_history_route(path) ? path : "other";
}

http::Response counted(Metrics& metrics, const std::string& route, http::Response response) {
  metrics.requests.Add({{"route", route}, {"status", std::to_string(response.status)}}).Increment();
  response.headers.insert({{"Cache-Control", "no-store"}, {"X-Content-Type-Options", "nosniff"}});
  return response;
}

// Answers 404 or 405, unless the route exists and takes the method.
bool is_routable(const http::Request& request, const std::string& route, const http::Respond& respond) {
  std::vector<std::string> methods{"GET", "HEAD"};
  if (route == submit_path) methods = {"POST"};
  if (route.starts_with(item_prefix)) methods.emplace_back("DELETE");
  if (route == "other") {
    respond(error_reply(code::not_found, fmt::format("there is no such route here; see {}", openapi_path)));
    return false;
  }
  if (std::find(methods.begin(), methods.end(), request.method) != methods.end()) return true;
  http::Response reply = error_reply(code::wrong_method, fmt::format("{} takes {}", route, fmt::join(methods, " or ")));
  reply.headers["Allow"] = fmt::to_string(fmt::join(methods, ", "));
  respond(std::move(reply));
  return false;
}

void log_reply(std::string_view action, const http::Response& reply, const std::string& ns, const std::string& id,
               const std::string& actor) {
  const bool failed = reply.status >= 400;
  const std::string why = failed ? text_field(Json::parse(reply.body), {"message"}) : "";
  log::write(failed ? log::Level::warning : log::Level::info, fmt::format("{} answered {}", action, reply.status),
             {{"namespace", ns}, {"id", id}, {"actor", actor}, {"reason", why}});
}

}  // namespace

http::Options guarded(http::Options options, const Guard& guard, Metrics& metrics) {
  options.screen = [&](const http::Request& request) {
    auto refusal = guard.refusal(request);
    return refusal ? counted(metrics, route_of(request.path), std::move(*refusal)) : refusal;
  };
  options.refusal = [&](int status, const std::string& message) {
    const Code code = status == code::too_large.status ? code::too_large : code::overloaded;
    return counted(metrics, "other", error_reply(code, message));
  };
  return options;
}

void Api::handle(http::Request request, Principal principal, const http::Respond& respond) {
  const std::string name = route_of(request.path);
  const http::Respond counting = [this, name, respond](http::Response reply) {
    respond(counted(metrics_, name, std::move(reply)));
  };
  const auto call = std::make_shared<Exchange>(Exchange{std::move(request), std::move(principal), counting});
  attempt(call, [&] { call->principal.token_to_review.empty() ? route(call) : identify(call); });
}

void Api::handle_probe(const http::Request& request, const http::Respond& respond) {
  if (is_probe(request.path)) return handle(request, {}, respond);
  respond(counted(metrics_, "other", error_reply(code::not_found, "this listener has /healthz, /readyz and /metrics")));
}

void Api::attempt(const Call& call, const std::function<void()>& part) {
  const auto refuse = [&](const BadRequest& error) {
    const http::Response reply = error_reply(error.code, error.what(), error.id);
    if (call->request.path == submit_path) log_reply("submit", reply, "", error.id, call->principal.actor);
    call->respond(reply);
  };
  try {
    part();
  } catch (const BadRequest& error) {
    refuse(error);
  } catch (const BadInput& error) {
    refuse({code::bad_request, error.what()});
  }
}

void Api::route(const Call& call) {
  const http::Request& request = call->request;
  if (!is_routable(request, route_of(request.path), call->respond)) return;
  if (is_probe(request.path)) return probe(call);
  if (request.path == openapi_path) return call->respond({200, std::string(openapi_document)});
  if (request.path == submit_path) return submit(call);
  if (request.path == logs_path) return read_log(call);
  if (is_page_file(request.path)) return call->respond(page_reply(request.path));
  if (is_history_route(request.path)) return read_history(call);
  require_parameters_among(request, {"namespace"});
  request.method == "DELETE" ? cancel(call) : read_submission(call);
}

void Api::submit(const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  const auto& [request, principal, respond] = *call;
  const std::string type = lower_case(request.header("content-type"));
  if (trim(std::string_view(type).substr(0, type.find(';'))) != "application/json")
    throw BadRequest(code::wrong_media_type, "Content-Type must be application/json");
  require_parameters_among(request, {"dryRun"});
  const bool asks_dry_run = flag_parameter(request, "dryRun");
  if (const auto room = check_room(request); !room) {
    const http::Response reply = error_reply(room.error());
    log_reply("submit", reply, "", "", principal.actor);
    return respond(reply);
  }

  const auto parsed =
      std::make_shared<ParsedSubmit>(parse_submit(request.body, clock_.now().wall, scope_.spark_version));
  parsed->dry_run |= asks_dry_run;
  parsed->actor = principal.actor;
  if (principal.subject) parsed->kubernetes_user = text_field(*principal.subject, {"user"});
  const std::string ns = parsed->application.job.ns;
  if (!serves(ns)) {
    throw BadRequest(code::invalid_arguments,
                     fmt::format("spark.kubernetes.namespace is {}, which this daemon does not serve", ns), parsed->id);
  }
  std::vector<Permission> needed;
  std::ranges::transform(parsed->collections, std::back_inserter(needed), permission::to_create_in);
  const Job& job = parsed->application.job;
  if (job.rerun != Rerun::never && field(job.details, {"settings"}).contains("spark.kubernetes.driver.pod.name"))
    needed.push_back(permission::to_cancel());  // the last attempt's pod is in the way
  authorize(call, needed, {ns}, [=, this](const std::vector<Grant>& grants) {
    for (std::size_t at = 0; at < needed.size(); ++at) require(grants[at], call->principal, needed[at], ns, parsed->id);
    pass_on(call, std::move(*parsed), start);
  });
}

void Api::pass_on(const Call& call, ParsedSubmit parsed, std::chrono::steady_clock::time_point start) {
  const std::string ns = parsed.application.job.ns;
  for (const std::string& warning : parsed.application.warnings)
    log::write(log::Level::warning, warning, {{"namespace", ns}, {"id", parsed.id}});
  auto done = [=, this, id = parsed.id, dry_run = parsed.dry_run, actor = parsed.actor,
               finish = admit(call->request, call->respond)](const Result<SubmissionResult>& answer) {
    http::Response reply = answer ? submit_reply(*answer, dry_run) : error_reply(answer.error(), id);
    if (reply.status == 201) metrics_.submit_time.Observe(seconds_since(start));
    log_reply(dry_run ? "dry run" : "submit", reply, ns, id, actor);
    finish(std::move(reply));
  };
  backend_.submit(std::move(parsed), std::move(done));
}

void Api::read_history(const Call& call) {
  narrow_to_caller(
      call, permission::to_read(), [this, call](const auto& namespaces, const Grant& /*own*/, const Grant& logs) {
        const HistoryCall answer = parse_history_call(call->request, namespaces, clock_.now().wall);
        const auto finish =
            admit_among(history_calls_, limits_.history_calls, "questions about history", call->request, call->respond);
        if (!finish) return;
        backend_.read_history([=](HistoryReader& history) { return answer(*as_seen_with(logs, namespaces, history)); },
                              [finish = *finish](Result<http::Response> reply) {
                                finish(reply ? std::move(*reply) : error_reply(reply.error()));
                              });
      });
}

void Api::read_submission(const Call& call) {
  narrow_to_caller(call, permission::to_read(),
                   [this, call](const auto& namespaces, const Grant& /*own*/, const Grant& logs) {
                     if (const auto room = check_room(call->request); !room)
                       return call->respond(error_reply(room.error()));
                     const http::Respond finish = admit(call->request, call->respond);
                     find_latest({.namespaces = namespaces, .id = call->request.path.substr(item_prefix.size())},
                                 finish, [=](const Submission& latest) {
                                   finish({200, to_text(record_json(as_seen_with(logs, latest)))});
                                 });
                   });
}

void Api::read_log(const Call& call) {
  constexpr int default_tail = 1000;
  constexpr int longest_tail = 10'000;
  require_parameters_among(call->request, {"id", "namespace", "app_id", "tail", "executor"});
  const LogQuery query{number_parameter(call->request, "tail", longest_tail).value_or(default_tail),
                       number_parameter(call->request, "executor", std::numeric_limits<int>::max())};
  narrow_to_caller(
      call, permission::to_see_logs(), [=, this](const auto& namespaces, const Grant& own, const Grant& /*logs*/) {
        const Query start = start_named_in(call->request, namespaces);
        const auto finish =
            admit_among(log_reads_, limits_.log_reads, "requests for logs", call->request, call->respond);
        if (!finish) return;
        call->respond = *finish;
        find_latest(start, call->respond, [=, this](const Submission& record) {
          attempt(call, [&] {
            require(own, call->principal, permission::to_see_logs(), record.ns, record.id);
            backend_.read_log(record, query, [call, id = record.id](Result<LogAnswer> answer) {
              call->respond(answer ? log_text_reply(std::move(*answer), id) : error_reply(answer.error(), id));
            });
          });
        });
      });
}

void Api::cancel(const Call& call) {
  narrow_to_caller(
      call, permission::to_cancel(), [this, call](const auto& namespaces, const Grant& own, const Grant& logs) {
        if (const auto room = check_room(call->request); !room) return call->respond(error_reply(room.error()));
        call->respond = admit(call->request, call->respond);
        const std::string id = call->request.path.substr(item_prefix.size());
        const auto cancel_in = [=, this](const std::string& ns) {
          require(own, call->principal, permission::to_cancel(), ns, id);
          backend_.cancel(ns, id, call->principal.actor, [=](Result<std::optional<SubmissionResult>> answer) {
            if (answer && *answer) (*answer)->record = as_seen_with(logs, std::move((*answer)->record));
            http::Response reply = answer ? cancel_reply(*answer, id) : error_reply(answer.error(), id);
            log_reply("cancel", reply, ns, id, call->principal.actor);
            call->respond(std::move(reply));
          });
        };
        // Given its namespace, it may be one that only the cluster knows.
        if (namespaces.size() == 1 && own.covers(namespaces.front())) return cancel_in(namespaces.front());
        find_latest({.namespaces = namespaces, .id = id}, call->respond,
                    [=](const Submission& latest) { attempt(call, [&] { cancel_in(latest.ns); }); });
      });
}

void Api::probe(const Call& call) {
  const std::string& path = call->request.path;
  if (path == "/metrics") {  // they count every team's submissions
    const Permission needed{"get", path};
    return authorize(call, {needed}, {""}, [=, this](const std::vector<Grant>& grants) {
      require(grants[0], call->principal, needed, "");
      scrape(call->respond);
    });
  }
  std::string trouble;
  if (path == "/readyz" && !backend_.is_ready()) trouble = "recovery has not run, or a watch is not synced";
  if (const auto lock = backend_.check_write_lock(); path == "/readyz" && !lock) trouble = lock.error().message;
  if (path == "/readyz" && draining_) trouble = "the daemon is stopping";
  if (!backend_.check_journal()) trouble = "the journal has failed";
  call->respond({trouble.empty() ? 200 : 503, trouble.empty() ? "ok\n" : trouble + "\n", "text/plain"});
}

// Not admitted as other work is: an overloaded daemon's metrics matter most.
void Api::scrape(const http::Respond& respond) {
  scrapes_.push_back(respond);
  if (scrapes_.size() > 1) return;
  backend_.count([this](const Result<Census>& backlog) {
    if (backlog) metrics_.show(*backlog, clock_.now().wall);
    const http::Response reply =
        backlog ? http::Response{200, metrics_.text(), "text/plain; version=0.0.4"} : error_reply(backlog.error());
    for (const http::Respond& waiting : std::exchange(scrapes_, {})) waiting(reply);
  });
}

Result<void> Api::check_room(const http::Request& request) const {
  if (draining_) return tl::unexpected(overload("the daemon is stopping"));
  // So that a flood of submits leaves room to look and to cancel.
  const int most = request.method == "POST" ? limits_.submits : limits_.submits + limits_.more_requests;
  if (in_flight_ < most && bytes_in_flight_ + request.body.size() <= limits_.body_bytes) return {};
  return tl::unexpected(overload(
      fmt::format("the daemon is at its limit of {} requests or {} bytes in flight", most, limits_.body_bytes)));
}

http::Respond Api::admit(const http::Request& request, const http::Respond& respond) {
  bytes_in_flight_ += request.body.size();
  metrics_.in_flight.Set(++in_flight_);
  return [this, respond, bytes = request.body.size()](http::Response reply) {
    bytes_in_flight_ -= bytes;
    metrics_.in_flight.Set(--in_flight_);
    respond(std::move(reply));
  };
}

std::optional<http::Respond> Api::admit_among(int& waiting, int most, std::string_view kind,
                                              const http::Request& request, const http::Respond& respond) {
  const Result<void> room = waiting < most
                                ? check_room(request)
                                : tl::unexpected(overload(fmt::format("{} {} are waiting already", waiting, kind)));
  if (!room) {
    respond(error_reply(room.error()));
    return std::nullopt;
  }
  ++waiting;
  return [&waiting, finish = admit(request, respond)](http::Response reply) {
    --waiting;
    finish(std::move(reply));
  };
}

bool Api::serves(const std::string& ns) const {
  return scope_.namespaces.empty() ||
         std::find(scope_.namespaces.begin(), scope_.namespaces.end(), ns) != scope_.namespaces.end();
}

std::vector<std::string> Api::namespaces_of(const http::Request& request) const {
  if (!request.query.contains("namespace")) return scope_.namespaces;
  constexpr std::size_t most_named = 100;
  std::vector<std::string> named = spark::split(request.query.at("namespace"), ',');
  if (named.empty() || named.size() > most_named)
    throw BadInput(fmt::format("name from 1 to {} namespaces", most_named));
  for (const std::string& ns : named) {
    spark::check_dns_label(ns, "namespace");
    if (!serves(ns)) throw BadRequest(code::forbidden, "this daemon does not serve " + ns);
  }
  return named;
}

void Api::find_latest(const Query& query, const http::Respond& respond, const OnLatest& found) {
  backend_.find(query, [query, respond, found](const Result<std::vector<Submission>>& rows) {
    if (!rows) return respond(error_reply(rows.error()));
    if (auto refusal = refusal_unless_one(query, *rows)) return respond(std::move(*refusal));
    found(rows->front());
  });
}

}  // namespace relight::api

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <limits>
#include <map>

#include "adapters/app/source.hpp"
#include "adapters/app/target.hpp"
#include "adapters/base/history_filter.hpp"
#include "adapters/base/log.hpp"
#include "adapters/base/text.hpp"
#include "adapters/http/address.hpp"
#include "adapters/kube/url.hpp"
#include "engine/runtime/work_queue.hpp"
#include "relight/history_json.hpp"

namespace relight::app {
namespace {

using Parameters = std::multimap<std::string, std::string>;

// The kubeconfig's user, with none of what that says of its own server but the authority.
kube::Connection connection_to_daemon(const ConfigFlags& flags, const std::string& url, const char* origin) {
  const Environment environment = Environment::of_process();
  const kube::ServerUrl server = kube::parse_server_url(url, origin);
  const bool is_loopback = http::is_loopback(http::host_of(server.authority()));
  if (server.scheme != "https" && !is_loopback)
    throw BadInput(
        fmt::format("{} must be https:// beyond loopback, or your token would cross the network in clear", origin));
  std::ranges::for_each(flags.namespaces, check_namespace);
  kube::Connection connection =
      kube::resolve_for_daemon({flags.kubeconfig, flags.context}, server,
                               flags.server_ca ? flags.server_ca : environment.get("RELIGHT_SERVER_CA"), environment);
  if (is_loopback) connection.proxy.clear();
  return connection;
}

// As much of a row as `wait` prints and `logs` needs.
Submission row_in(const Json& story) {
  const auto text = [&](const char* key) { return text_field(story, {key}); };
  const auto* state = std::ranges::find(state_names, text("state"));
  if (state == state_names.end())
    throw Failure({Error::Kind::failed, "the daemon is of a newer release; upgrade Relight"});
  Submission row{.ns = text("namespace"),
                 .id = text("id"),
                 .attempt = story.value("attempt", 1),
                 .app_id = text("app_id"),
                 .app_name = text("app_name"),
                 .origin = text("origin"),
                 .pod_name = text("driver_pod"),
                 .driver_container = text("driver_container"),
                 .state = static_cast<State>(state - state_names.begin()),
                 .cause = {text("reason"), cause_named(text("cause_detail"))},
                 .pod_uid = text("driver_pod_uid")};
  if (row.id != row.app_id) row.id_label = row.id;  // stock Spark's have none, and other advice
  if (!is_final(row.state)) return row;
  row.state.as<Ended>().error = text("error");
  if (const Json& code = field(story, {"exit_code"}); code.is_number())
    row.state.as<Ended>().exit_code = code.get<int>();
  return row;
}

Parameters naming(const Submission& row) { return {{"namespace", row.ns}, {"id", row.id}}; }

// It was named by its pod, which must not stand for a later attempt of its id.
bool is_over_for_good(const Submission& row, const std::string& target) {
  return row.id != target && is_final(row.state) && row.state != State::rolled_back;
}

class DaemonSource : public Source {
 public:
  DaemonSource(const ConfigFlags& flags, const kube::Connection& connection)
      : flags_(flags),
        has_token_(connection.user.plugin || connection.user.credentials.token.given()),
        session_(connection) {}

  void list(const HistoryQuestion& question, int limit, const OnRecord& on_record) override {
    constexpr int page_size = 1000;
    std::string position;
    for (int left = limit; left > 0; left -= page_size) {
      Parameters parameters = parameters_of(question);
      parameters.insert({{"limit", std::to_string(std::min(left, page_size))}, {"continue", position}});
      Json page = get("submissions", parameters);
      for (Json& item : page["items"]) {
        item.erase("latest");
        on_record(item);
      }
      position = text_field(page, {"continue"});
      if (position.empty()) return;
    }
  }

  std::vector<Json> summarize(const HistoryQuestion& question, const std::string& by) override {
    parse_grouping(by, "--by", true);
    Parameters parameters = parameters_of(question);
    parameters.emplace("by", by);
    const Json groups = get("groups", parameters)["items"];
    return {groups.begin(), groups.end()};
  }

  Json story(const std::string& target, bool /*is_guess*/) override {
    Parameters parameters = parameters_of({flags_.namespaces});
    parameters.emplace("target", target);
    const Reply reply = session_.get(path_of("status", parameters));
    if (reply.is(404))
      throw UnknownTarget(fmt::format("the daemon at {} shows you no submission \"{}\"", session_.server, target));
    return body_of(reply);
  }

  Json story_of_start(const Json& record) override {
    Parameters parameters = naming(row_in(record));
    parameters.emplace("app_id", text_field(record, {"app_id"}));
    return get("status", parameters);
  }

  void cancel(const CancelOrder& order, const OnRecord& on_record,
              const std::function<void(const Failure&)>& on_failure) override {
    std::vector<Json> records;
    for (const std::string& target : order.targets) records.push_back(record_part_of(story(target, false)));
    if (order.filter)
      list(*order.filter, std::numeric_limits<int>::max(), [&](const Json& record) { records.push_back(record); });
    std::vector<Reply> replies(records.size(), {Delivery::answered, 200});
    std::size_t unanswered = 0;
    const auto send = [&](const Work& work) {
      const Submission row = row_in(records.at(std::stoul(work.key)));
      session_.client.send({"DELETE", path_of("submissions/" + kube::escape(row.id), {{"namespace", row.ns}})},
                           [&, work](Reply reply) {
                             replies.at(std::stoul(work.key)) = std::move(reply);
                             --unanswered == 0 ? session_.loop.stop() : work.done({});
                           });
    };
    WorkQueue queue(session_.loop, {16, send});
    for (std::size_t at = 0; at < records.size(); ++at) {
      replies[at].body = records[at];
      if (order.dry_run || (!order.filter && is_over_for_good(row_in(records[at]), order.targets[at]))) continue;
      ++unanswered;
      queue.add(std::to_string(at));
    }
    if (unanswered > 0) session_.loop.run();
    for (const Reply& reply : replies) reply.ok() ? on_record(reply.body) : on_failure(failure_of(reply));
  }

  // The daemon has no watch to offer, so it is asked every second.
  Outcome wait(const std::string& target, const Progress& progress) override {
    Json latest = story(target, false);
    std::optional<std::string> detached;
    std::vector<Subscription> signals;
    for (const auto& signal : {std::pair(SIGINT, "SIGINT"), std::pair(SIGTERM, "SIGTERM")})
      signals.push_back(session_.loop.on_signal(
          signal.first, [&, signal] { detached = fmt::format("detached by {}", signal.second); }));
    Outage outage;
    std::string last_trouble;
    for (;;) {
      const Submission row = row_in(latest);
      progress.on_record(row);
      if (is_final(row.state) || detached) return {row, is_final(row.state) ? std::nullopt : detached};
      session_.sleep(std::chrono::seconds(1));
      Parameters same_start = naming(row);
      same_start.emplace("app_id", row.app_id);
      const Reply reply = session_.await<Reply>([&](const Callback<Reply>& done) {
        session_.client.send({"GET", path_of("status", same_start)}, done);
      });
      if (reply.ok()) {
        latest = reply.body;
      } else if (outage.is_hopeless_after(reply, session_.loop.now().steady)) {
        return {row, failure_of(reply).what()};
      } else if (std::exchange(last_trouble, reply.message) != reply.message) {
        progress.on_warning(fmt::format("{}; trying again", failure_of(reply).what()));
      }
    }
  }

  // The daemon gives the end of a log. To follow one, or for all of a long one, the API server is asked, with the same
  // credentials and the same permission.
  void read_log(const std::string& target, const LogFlags& wanted, const OnText& on_text) override {
    constexpr int longest_tail = 10'000;
    constexpr std::size_t surely_whole_bytes = 256 << 10;
    const Submission row = row_in(story(target, false));
    Parameters parameters = naming(row);
    parameters.insert({{"app_id", row.app_id},
                       {"tail", std::to_string(std::clamp(wanted.tail.value_or(longest_tail), 1, longest_tail))}});
    if (wanted.executor) parameters.emplace("executor", std::to_string(*wanted.executor));
    std::string text;
    const Reply reply = read_text(path_of("logs", parameters), text);
    const bool follows = wanted.follow && !is_final(row.state);
    if (wanted.tail == 0) text.clear();
    if (reply.ok() && !follows && text.size() < surely_whole_bytes && std::ranges::count(text, '\n') < longest_tail)
      return on_text(text);
    if (reply.is(404) && !follows) throw Failure({Error::Kind::failed, reply.message});
    if (!reply.ok() && !reply.is(404) && !reply.is(500)) throw failure_of(reply);
    bool has_printed = false;
    try {
      read_log_of_pod(flags_, row, wanted, [&](std::string_view lines) {
        has_printed = true;
        on_text(lines);
      });
    } catch (const Failure& failure) {
      if (has_printed || !reply.ok() || follows) throw;
      log::warning(harmless(fmt::format("this is only the end of the log, from the daemon: {}", failure.what())));
      on_text(text);
    }
  }

 private:
  static Parameters parameters_of(const HistoryQuestion& question) {
    question.filter();  // so that a mistake is worded as it is without a daemon
    Parameters parameters(question.conditions.begin(), question.conditions.end());
    for (const std::string& ns : question.namespaces) parameters.emplace("namespace", ns);
    if (question.recovered) parameters.emplace("recovered", "true");
    if (question.unfinished) parameters.emplace("unfinished", "true");
    return parameters;
  }

  static std::string path_of(const std::string& route, const Parameters& parameters) {
    std::vector<std::string> pairs;
    for (const auto& [name, value] : parameters) pairs.push_back(name + "=" + kube::escape(value));
    return fmt::format("/api/v1/{}?{}", route, fmt::join(pairs, "&"));
  }

  Failure failure_of(const Reply& reply) const {
    const Error::Kind kind = reply.is(400)                                          ? Error::Kind::bad_input
                             : reply.is(503) || reply.delivery == Delivery::unknown ? Error::Kind::unsettled
                                                                                    : Error::Kind::failed;
    const bool lacks_token = reply.is(401) && !has_token_;
    return Failure(
        {kind, reply.delivery == Delivery::answered
                   ? fmt::format("the daemon at {} answered {}: {}", session_.server, reply.status, reply.message)
                   : fmt::format("cannot ask the daemon at {}: {}", session_.server, reply.message)},
        lacks_token
            ? "Your kubeconfig gives no token. A client certificate needs https://, and a daemon with --client-ca."
            : "");
  }

  Json body_of(const Reply& reply) const {
    if (!reply.ok()) throw failure_of(reply);
    return reply.body;
  }

  Json get(const std::string& route, const Parameters& parameters) {
    return body_of(session_.get(path_of(route, parameters)));
  }

  Reply read_text(const std::string& path, std::string& text) {
    Subscription stream, deadline;
    return session_.await<Reply>([&](const Callback<Reply>& done) {
      stream = session_.client.stream(
          path, [&](std::string_view bytes) { text += bytes; }, done);
      deadline =
          session_.loop.after(std::chrono::minutes(1), [done] { done(Reply{.message = "it took over a minute"}); });
    });
  }

  const ConfigFlags& flags_;
  const bool has_token_;
  Session session_;
};

}  // namespace

std::unique_ptr<Source> open_daemon(const ConfigFlags& flags, const std::string& url, const char* origin) {
  return std::make_unique<DaemonSource>(flags, connection_to_daemon(flags, url, origin));
}

}  // namespace relight::app

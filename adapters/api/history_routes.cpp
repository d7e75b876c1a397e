#include "adapters/api/history_routes.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <utility>

#include "adapters/api/parameters.hpp"
#include "adapters/api/replies.hpp"
#include "adapters/base/history_filter.hpp"
#include "adapters/base/target.hpp"
#include "adapters/base/text.hpp"
#include "relight/history_json.hpp"

namespace relight::api {
namespace {

constexpr int default_page_size = 100;
constexpr int max_page_size = 1000;
constexpr int max_buckets = 90;
constexpr std::size_t max_groups = 100;

struct HistoryRequest {
  const http::Request& request;
  std::vector<std::string> namespaces;
  Instant now;
};

// `known` are the route's own parameters.
HistoryFilter filter_of(const HistoryRequest& asked, std::vector<std::string_view> known) {
  known.insert(known.begin(), {"namespace", "unfinished", "recovered"});
  known.insert(known.begin(), filter_conditions.begin(), filter_conditions.end());
  require_parameters_among(asked.request, known);
  HistoryFilter filter{.namespaces = asked.namespaces,
                       .recovered = flag_parameter(asked.request, "recovered"),
                       .unfinished = flag_parameter(asked.request, "unfinished")};
  for (const std::string_view name : filter_conditions) {
    const auto given = asked.request.query.find(std::string(name));
    if (given != asked.request.query.end()) add_condition(filter, name, given->second, asked.now);
  }
  return filter;
}

int limit_of(const http::Request& request) {
  return static_cast<int>(number_parameter(request, "limit", max_page_size).value_or(default_page_size));
}

// The finest round width that keeps a chart readable.
Millis bucket_width(Millis period) {
  using namespace std::chrono_literals;
  constexpr std::array<Millis, 13> widths{1s, 2s, 5s, 15s, 30s, 1min, 5min, 15min, 30min, 1h, 3h, 6h, 12h};
  const auto* fitting = std::find_if(widths.begin(), widths.end(), [&](Millis w) { return w * max_buckets >= period; });
  return fitting != widths.end() ? *fitting : std::chrono::ceil<std::chrono::days>(period / max_buckets);
}

// Each says what has become of its id since, so that a failure which a retry has mended can be told from one that
// stands.
Json items_of(const std::vector<Submission>& rows, HistoryReader& history) {
  Json items = Json::array();
  std::map<std::pair<std::string, std::string>, std::vector<Submission>> latest_by_id;
  for (const Submission& record : rows) {
    const auto [entry, is_new] = latest_by_id.try_emplace({record.ns, record.id});
    std::vector<Submission>& latest = entry->second;
    if (is_new)
      latest = history.find({.cluster = record.cluster, .namespaces = {record.ns}, .id = record.id, .limit = 1});
    Json& item = items.emplace_back(record_json(record));
    item["latest"] = latest.empty() || latest.front().row == record.row
                         ? Json()
                         : Json{{"attempt", latest.front().attempt}, {"state", name_of(latest.front().state)}};
  }
  return items;
}

void add_costliest(Json& summary, std::vector<Tally> groups, Grouping::By by) {
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Tally& group) { return std::pair(group.cost.core_seconds, group.total); });
  summary["more_groups"] = groups.size() > max_groups;
  groups.resize(std::min(groups.size(), max_groups));
  summary["groups"] = Json::array();
  for (const Tally& group : groups) summary["groups"].push_back(tally_json(group, by));
}

HistoryCall list_route(const HistoryRequest& asked) {
  return [filter = filter_of(asked, {"limit", "continue"}), limit = limit_of(asked.request),
          before = number_parameter(asked.request, "continue", std::numeric_limits<std::int64_t>::max())](
             HistoryReader& history) {
    std::vector<Submission> rows = history.page(filter, limit + 1, before);  // an extra row means another page
    Json page{{"continue", nullptr}};
    if (std::ssize(rows) > limit) {
      rows.pop_back();
      page["continue"] = std::to_string(rows.back().row);
    }
    page["items"] = items_of(rows, history);
    return http::Response{200, to_text(page)};
  };
}

HistoryCall summary_route(const HistoryRequest& asked) {
  std::optional<Grouping> grouping;
  if (const auto by = find_text(asked.request.query, "by")) grouping = parse_grouping(*by, "by", false);
  return [filter = filter_of(asked, {"by"}), grouping, now = asked.now](HistoryReader& history) {
    const Instant until = filter.until.value_or(std::max(now, filter.since.value_or(now)));
    Grouping by_time{Grouping::By::time};
    if (filter.since) by_time.width = bucket_width(until - *filter.since);
    const std::vector<Tally> buckets = history.summarize(filter, by_time);
    const std::vector<Tally> whole = history.summarize(filter, {});  // percentiles cannot be added up
    Json summary = tally_json(whole.empty() ? Tally() : whole.front(), Grouping::By::nothing);
    summary["since"] = format_timestamp(filter.since.value_or(buckets.empty() ? until : buckets.front().begins_at));
    summary["until"] = format_timestamp(until);
    summary["bucket_ms"] = by_time.width.count();
    summary["buckets"] = Json::array();
    for (const Tally& bucket : buckets) summary["buckets"].push_back(tally_json(bucket, by_time.by));
    if (grouping) add_costliest(summary, history.summarize(filter, *grouping), grouping->by);
    return http::Response{200, to_text(summary)};
  };
}

// Every group, as `history --summary` prints them.
HistoryCall groups_route(const HistoryRequest& asked) {
  const Grouping grouping = parse_grouping(find_text(asked.request.query, "by").value_or("app"), "by", true);
  return [filter = filter_of(asked, {"by"}), grouping](HistoryReader& history) {
    constexpr std::size_t most_groups = 20'000;
    const std::vector<Tally> groups = history.summarize(filter, grouping);
    if (groups.size() > most_groups)
      return error_reply(code::bad_request, fmt::format("there are over {} groups; ask for less", most_groups));
    Json items = Json::array();
    for (const Tally& group : groups) items.push_back(tally_json(group, grouping.by));
    return http::Response{200, to_text({{"items", std::move(items)}})};
  };
}

HistoryCall target_route(const HistoryRequest& asked) {
  require_parameters_among(asked.request, {"target", "namespace"});
  return [target = asked.request.query.at("target"), scope = Query{.namespaces = asked.namespaces},
          now = asked.now](HistoryReader& history) {
    try {
      const auto start = find_start(history, scope, target);
      return start ? http::Response{200, to_text(story_json(history.story(start->record, now)))} : unknown_id(target);
    } catch (const BadInput& ambiguity) {
      return error_reply(code::bad_request, ambiguity.what());
    }
  };
}

HistoryCall attention_route(const HistoryRequest& asked) {
  return
      [filter = filter_of(asked, {"limit"}), limit = limit_of(asked.request), now = asked.now](HistoryReader& history) {
        std::vector<Concern> concerns = history.concerns(filter, now, limit + 1);
        Json reply{{"items", Json::array()}, {"more", std::ssize(concerns) > limit}};
        if (std::ssize(concerns) > limit) concerns.pop_back();
        for (const Concern& concern : concerns) reply["items"].push_back(concern_json(concern));
        return http::Response{200, to_text(reply)};
      };
}

HistoryCall status_route(const HistoryRequest& asked) {
  if (asked.request.query.contains("target")) return target_route(asked);
  require_parameters_among(asked.request, {"id", "namespace", "app_id"});
  return [query = start_named_in(asked.request, asked.namespaces), now = asked.now](HistoryReader& history) {
    const std::vector<Submission> rows = history.find(query);
    if (auto refusal = refusal_unless_one(query, rows)) return std::move(*refusal);
    return http::Response{200, to_text(story_json(history.story(rows.front(), now)))};
  };
}

const std::map<std::string, HistoryCall (*)(const HistoryRequest&)>& history_routes() {
  static const std::map<std::string, HistoryCall (*)(const HistoryRequest&)> by_path{
      {"/api/v1/submissions", list_route},
      {"/api/v1/summary", summary_route},
      {"/api/v1/groups", groups_route},
      {"/api/v1/attention", attention_route},
      {"/api/v1/status", status_route}};
  return by_path;
}

}  // namespace

bool is_history_route(const std::string& path) { return history_routes().contains(path); }

HistoryCall parse_history_call(const http::Request& request, std::vector<std::string> namespaces, Instant now) {
  return history_routes().at(request.path)({request, std::move(namespaces), now});
}

}  // namespace relight::api

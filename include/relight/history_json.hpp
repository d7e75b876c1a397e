#pragma once

#include "relight/history.hpp"
#include "relight/record_json.hpp"

// History in `-o json` and over HTTP. These fields are public: add to them, and never change one.
namespace relight {

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

inline Json concern_json(const Concern& concern) {
  Json shown = record_json(concern.record);
  shown["waiting_for"] = text_or_null(concern.advice.waiting_for);
  shown["next"] = text_or_null(concern.advice.next);
  return shown;
}

// The pod, and then all else that a start creates.
inline Json objects_json(const Submission& record) {
  Json objects = Json::array();
  const auto add = [&](const std::string& kind, const std::string& name, const std::string& uid) {
    if (!name.empty()) objects.push_back({{"kind", kind}, {"name", name}, {"uid", text_or_null(uid)}});
  };
  add("Pod", record.pod_name, record.pod_uid);
  for (const ObjectRecord& object : record.objects) add(object.kind, object.name, object.uid);
  return objects;
}

inline Json story_json(const Story& story) {
  Json shown = concern_json({story.record, story.advice});
  shown["spark_ui"] = text_or_null(story.advice.spark_ui);
  shown["driver_container"] = text_or_null(story.record.driver_container);
  shown["cause_detail"] = text_or_null(std::string(name_of_code(story.record.cause.code)));
  shown["job"] = story.job;
  shown["has_kept_log"] = story.has_kept_log;
  shown["queue_position"] = story.queue_position ? Json(*story.queue_position) : Json();
  shown["objects"] = objects_json(story.record);
  shown["starts"] = Json::array();
  shown["timeline"] = Json::array();
  for (const auto& [record, timeline] : story.starts) {
    Json& start = shown["starts"].emplace_back(record_json(record));
    start["start"] = record.row;
    start["objects"] = objects_json(record);
    for (const HistoryEntry& entry : timeline) {
      shown["timeline"].push_back({{"at", format_timestamp(entry.at)},
                                   {"attempt", record.attempt},
                                   {"start", record.row},
                                   {"state", name_of(entry.state)},
                                   {"actor", entry.actor},
                                   {"reason", entry.reason},
                                   {"recovery", entry.recovery}});
    }
  }
  return shown;
}

// A story, less what a list does not have.
inline Json record_part_of(const Json& story) {
  Json record = record_json({});
  for (const auto& member : record.items()) member.value() = field(story, {member.key()});
  return record;
}

inline Json tally_json(const Tally& tally, Grouping::By by) {
  const auto percentiles = [](const std::optional<Percentiles>& of) {
    return of ? Json{{"p50", of->p50.count()}, {"p90", of->p90.count()}, {"p99", of->p99.count()}} : Json();
  };
  const auto rate = tally.failure_rate();
  Json shown{{"total", tally.total},
             {"failure_rate", rate ? Json(*rate) : Json()},
             {"time_to_release_ms", percentiles(tally.time_to_release)},
             {"time_to_start_ms", percentiles(tally.time_to_start)},
             {"duration_ms", percentiles(tally.duration)},
             {"causes", tally.by_cause},
             {"core_seconds", cost_json(tally.known_cost(), &Cost::core_seconds)},
             {"memory_gib_seconds", cost_json(tally.known_cost(), &Cost::memory_gib_seconds)},
             {"costed", tally.costed}};
  for (std::size_t state = 0; state < state_names.size(); ++state)
    shown["states"][state_names.at(state)] = tally.by_state.at(state);
  const Json name = tally.name ? Json(*tally.name) : Json();
  if (by != Grouping::By::nothing && by != Grouping::By::time) shown["group"] = name;
  if (by == Grouping::By::app) shown["app_name"] = name;
  if (by == Grouping::By::ns) shown["namespace"] = name;
  if (by == Grouping::By::time) shown["begins_at"] = format_timestamp(tally.begins_at);
  return shown;
}

}  // namespace relight

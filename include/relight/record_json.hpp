#pragma once

#include <cmath>
#include <map>
#include <optional>

#include "relight/json.hpp"
#include "relight/submission.hpp"

namespace relight {

// To a thousandth, which hides the noise of adding up floating-point numbers.
inline Json cost_json(const std::optional<Cost>& cost, double Cost::*part) {
  return cost ? Json(std::round((*cost).*part * 1000) / 1000) : Json();
}

inline Json executors_json(const Executors& executors) {
  std::map<std::string, int> lost;
  for (const auto& [code, count] : executors.lost) lost[std::string(public_cause(code))] += count;
  Json last_lost = Json::array();
  for (const LostExecutor& one : executors.last_lost) {
    last_lost.push_back({{"executor", one.id},
                         {"cause", public_cause(one.code)},
                         {"exit_code", one.exit_code ? Json(*one.exit_code) : Json()},
                         {"node", one.node.empty() ? Json() : Json(one.node)},
                         {"at", format_timestamp(one.at)}});
  }
  const ExecutorsOverTime& steps = executors.over_time;
  return {{"started", executors.started},
          {"running", executors.running},
          {"peak", executors.peak},
          {"lost", lost},
          {"last_lost", std::move(last_lost)},
          {"partial", executors.partial},
          {"over_time",
           {{"begins_at", format_timestamp(steps.begins_at)},
            {"step_ms", steps.step.count()},
            {"running", steps.running}}}};
}

// A submission in `-o json` and over HTTP. These fields are public: add to them, and never change one.
inline Json record_json(const Submission& record) {
  const auto text = [](const std::string& value) { return value.empty() ? Json() : Json(value); };
  const auto time = [](std::optional<Instant> value) { return value ? Json(format_timestamp(*value)) : Json(); };
  const Diagnosis* diagnosis = record.diagnosis();
  const auto duration = record.duration();
  const bool was_queued = record.quota_wait && record.quota_wait->admitted_at;
  return {{"id", record.id},
          {"attempt", record.attempt},
          {"cluster", record.cluster},
          {"namespace", record.ns},
          {"app_name", record.app_name},
          {"app_id", record.app_id},
          {"driver_pod", record.pod_name},
          {"driver_pod_uid", text(record.pod_uid)},
          {"state", name_of(record.state)},
          {"reason", record.cause.message},
          {"exit_code", record.exit_code() ? Json(*record.exit_code()) : Json()},
          {"cause", diagnosis ? Json(diagnosis->cause) : Json()},
          {"retryable", diagnosis && diagnosis->retryable ? Json(*diagnosis->retryable) : Json()},
          {"error", text(record.error())},
          {"origin", record.origin},
          {"actor", record.actor},
          {"actor_status", record.actor_is_unverified ? "unverified" : "recorded"},
          {"kubernetes_user", text(record.kubernetes_user)},
          {"proxy_user", text(record.proxy_user)},
          {"accepted_at", time(record.accepted_at)},
          {"admitted_at", was_queued ? time(record.admitted_on_server() - record.server_ahead) : Json()},
          {"released_at", time(record.released_at)},
          {"started_at", time(record.started_at)},
          {"ended_at", time(record.ended_at())},
          {"duration_ms", duration ? Json(duration->count()) : Json()},
          {"core_seconds", cost_json(record.cost(), &Cost::core_seconds)},
          {"memory_gib_seconds", cost_json(record.cost(), &Cost::memory_gib_seconds)},
          {"executors", record.executors ? executors_json(*record.executors) : Json()},
          {"recovered", record.recovered},
          {"labels", record.labels}};
}

}  // namespace relight

#include "adapters/api/metrics.hpp"

#include <prometheus/text_serializer.h>

#include <algorithm>

namespace relight::api {
namespace {

Metrics::Counters& counters(prometheus::Registry& registry, const char* name, const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

prometheus::Family<prometheus::Gauge>& gauges(prometheus::Registry& registry, const char* name, const char* help) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
}

prometheus::Histogram& timings(prometheus::Registry& registry, const char* name, const char* help) {
  const std::vector<double> seconds{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30};
  return prometheus::BuildHistogram().Name(name).Help(help).Register(registry).Add({}, seconds);
}

}  // namespace

Metrics::Metrics()
    : unfinished(gauges(registry, "relight_submissions", "Unfinished submissions in the journal, by state")),
      oldest_unsettled(gauges(registry, "relight_oldest_unsettled_age_seconds",
                              "Age of the oldest submission that is neither released nor ended; 0 if there is none")
                           .Add({})),
      recorded(counters(registry, "relight_submissions_recorded_total", "Submissions that this daemon journaled")),
      ended(counters(registry, "relight_submissions_ended_total", "Outcomes that this daemon journaled")),
      causes(counters(registry, "relight_submissions_ended_by_cause_total",
                      "Outcomes other than success that this daemon journaled")),
      recoveries(counters(registry, "relight_recoveries_total", "Interrupted submissions settled, by their new state")),
      repairs(counters(registry, "relight_repairs_total", "Repairs and deletions of drivers, by kind")),
      requests(counters(registry, "relight_http_requests_total", "Requests answered, by route and status")),
      in_flight(
          gauges(registry, "relight_requests_in_flight", "Requests waiting for the engine or the journal").Add({})),
      submit_time(
          timings(registry, "relight_submit_duration_seconds", "From a whole request to a new driver's release")),
      api_errors(
          counters(registry, "relight_kubernetes_errors_total", "Failed calls to the API server, other than 404")),
      watch_restarts(counters(registry, "relight_watch_restarts_total", "Watches that failed or expired").Add({})),
      commit_time(timings(registry, "relight_journal_commit_duration_seconds", "One batch, with its lock and sync")),
      queue_length(gauges(registry, "relight_queue_length", "Submissions that wait for quota, by namespace")),
      oldest_queued(gauges(registry, "relight_queue_oldest_age_seconds",
                           "How long the oldest of those has waited, by namespace")),
      queue_time(prometheus::BuildHistogram()
                     .Name("relight_queue_wait_seconds")
                     .Help("Waits for quota that this daemon ended, by namespace and by whether it admitted")
                     .Register(registry)) {
  // A series that first appears at 1 shows no increase.
  for (std::size_t state = 0; state < state_names.size(); ++state) {
    const prometheus::Labels labels{{"state", std::string(state_names.at(state))}};
    if (is_final(static_cast<State>(state))) ended.Add(labels);
    if (is_final(static_cast<State>(state)) || is_live(static_cast<State>(state))) recoveries.Add(labels);
  }
  for (const std::string_view cause : public_causes) causes.Add({{"cause", std::string(cause)}});
  for (const char* origin : {"api", "foreign"}) recorded.Add({{"origin", origin}});
  for (const char* kind : {"gates", "orphans", "ended"}) repairs.Add({{"kind", kind}});
  api_errors.Add({{"status", "none"}});
}

void Metrics::show(const Census& backlog, Instant now) {
  for (auto state = State::queued; !is_final(state); state = static_cast<State>(static_cast<int>(state) + 1)) {
    const int count = backlog.unfinished.contains(state) ? backlog.unfinished.at(state) : 0;
    unfinished.Add({{"state", std::string(name_of(state))}}).Set(count);
  }
  const std::chrono::duration<double> age = now - backlog.oldest_unsettled.value_or(now);
  oldest_unsettled.Set(std::max(0.0, age.count()));
  for (const auto& [ns, queue] : backlog.queues) had_queues.insert(ns);
  for (const std::string& ns : had_queues) {
    const auto [length, since] = backlog.queues.contains(ns) ? backlog.queues.at(ns) : std::pair(0, now);
    queue_length.Add({{"namespace", ns}}).Set(length);
    oldest_queued.Add({{"namespace", ns}}).Set(std::max(0.0, std::chrono::duration<double>(now - since).count()));
  }
}

std::string Metrics::text() const { return prometheus::TextSerializer().Serialize(registry.Collect()); }

}  // namespace relight::api

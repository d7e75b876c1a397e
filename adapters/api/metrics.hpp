#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <chrono>
#include <set>
#include <string>

#include "adapters/api/backend.hpp"

namespace relight::api {

// Their names and labels are public. Any thread may update them.
struct Metrics {
  using Counters = prometheus::Family<prometheus::Counter>;

  Metrics();

  void show(const Census& backlog, Instant now);
  // In Prometheus's text format.
  std::string text() const;

  prometheus::Registry registry;
  prometheus::Family<prometheus::Gauge>& unfinished;
  prometheus::Gauge& oldest_unsettled;
  Counters& recorded;
  Counters& ended;
  Counters& causes;
  Counters& recoveries;
  Counters& repairs;
  Counters& requests;
  prometheus::Gauge& in_flight;
  prometheus::Histogram& submit_time;
  Counters& api_errors;
  prometheus::Counter& watch_restarts;
  prometheus::Histogram& commit_time;
  prometheus::Family<prometheus::Gauge>& queue_length;
  prometheus::Family<prometheus::Gauge>& oldest_queued;
  prometheus::Family<prometheus::Histogram>& queue_time;
  std::set<std::string> had_queues;  // only `show` uses it
};

inline double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace relight::api

#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/controllers/quota/optional_watch.hpp"
#include "engine/k8s/quota.hpp"

namespace relight::quota {

// The quotas, LimitRanges and reservations of one namespace, or of all, as watches show them.
class Ledger {
 public:
  struct Listener {
    std::function<void(const std::string& ns)> on_limits;  // a quota or a LimitRange has changed
    std::function<void(const std::string& ns)> on_pods;
    std::function<void()> on_settled;                          // a list is whole, or has been refused
    std::function<void(const Informer::Trouble&)> on_trouble;  // but for a refusal
  };

  // `scope` is a namespace, or empty.
  Ledger(Runtime& runtime, const std::string& scope, Listener listener);

  // Most namespaces have no quota, so the other two are opened only for a queue.
  OptionalWatch& quota_watch() { return quota_watch_; }
  void open_all();
  bool is_settled() const;

  bool has_quota(const std::string& ns) const { return quotas_.contains(ns); }
  bool has_driver(const std::string& ns, const std::string& app_id) const;
  // The application ids of the drivers that still hold a reservation.
  std::vector<std::string> reserving(const std::string& ns) const;
  // The pod of a row that was released before then has been shown, if it ever will be.
  Instant has_seen_up_to() const;
  // `admitted` are the rows whose objects may be on their way. `started` counts executors by application id, as the
  // journal has them: some may have come and gone before this watch began.
  Room room_in(const std::string& ns, const std::vector<Submission>& admitted,
               const std::map<std::string, int>& started) const;

 private:
  using ByNamespace = std::map<std::string, std::map<std::string, Json>>;  // and then by UID

  struct Application {
    int pods = 0;
    int executors_started = 0;
    std::string driver_uid;  // while it exists
    Json reservation;        // null once the driver has ended
    std::optional<Instant> started_at;
  };

  OptionalWatch watch_into(ByNamespace& objects, const std::string& scope, const char* plural);
  void on_pod(const Json& pod, Informer::Presence presence);
  void forget_pod(const std::string& ns, const std::string& uid);
  Demands reserved_by(const Application& application, int started) const;
  bool has_seen_pod_of(const Submission& row) const;

  Runtime& runtime_;
  Listener listener_;
  ByNamespace quotas_, limit_ranges_;
  std::map<std::string, std::map<std::string, Application>> applications_;  // by namespace and id
  std::unordered_map<std::string, std::string> application_of_pod_;         // by UID
  std::deque<std::pair<Millis, std::string>> gone_drivers_;                 // lately: when, and the UID
  std::optional<Instant> pods_watched_since_;
  OptionalWatch quota_watch_, limit_range_watch_, pod_watch_;
};

}  // namespace relight::quota

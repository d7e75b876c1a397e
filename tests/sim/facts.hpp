#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "relight/spark_cluster.hpp"
#include "relight/submission.hpp"
#include "tests/sim/world.hpp"

// What really happened, whatever any process of Relight's believes.
namespace relight::sim {

// The options of a `recover` or a `serve`.
struct Mandate {
  std::vector<std::string> namespaces{the_namespace};  // none means all
  bool gates = false;
  bool orphans = false;
  Millis grace{0};
  Millis resume_window = std::chrono::minutes(10);
  std::optional<Millis> delete_ended_after;
  bool spark_clusters = false;  // and nothing else
  bool applications = false;
  bool lease = false;
};

// One process of Relight's.
struct Party {
  std::string name;
  int site = 0;  // which journal it uses
  Millis born_at{0};
  std::optional<Mandate> mandate;
  bool submits = false;  // and so may release what no recovery may
  OwnerId owner{};       // as its journal's rows name it
  bool is_alive = true;
  int open_requests = 0;  // the submits and cancels that it has yet to answer
  bool knows_of_failed_commit = false;
  bool is_interrupted = false;
  std::optional<Millis> refused_at;    // the server's latest no
  std::optional<Millis> troubled_at;   // the latest fault that another try may not meet
  std::set<std::int64_t> may_release;  // the rows that it has itself committed as `provisioned`, with no cancel

  bool keeps_clusters() const { return mandate && mandate->spark_clusters; }
};

// An object as it was created.
struct Birth {
  std::string path;
  Object object;
  Millis at{0};
};

struct PodFacts {
  std::string ns;
  std::string id;
  std::string app;
  int attempt = 0;
  bool is_stock = false;
  Millis created_at{0};
  bool born_gated = false;
  bool is_late_twin = false;     // its create landed after another copy of it had come and gone
  std::set<int> provisioned_at;  // the sites whose journals have decided to release it
  bool started = false;
  std::optional<int> exit_code;
  Millis exited_at{0};
  bool interrupted = false;  // evicted or deleted before its exit
  std::optional<Millis> leaving_since;
  bool gone = false;
  Millis changed_at{0};
};

// As a whole name: "uid-1" is not in "uid-12", nor "etl-worker" in "etl-worker-svc".
inline bool mentions(std::string_view text, std::string_view name) {
  const auto is_in_a_name = [&](std::size_t at) {
    return at < text.size() && (text[at] == '-' || std::isalnum(static_cast<unsigned char>(text[at])));
  };
  for (std::size_t at = text.find(name); at != text.npos; at = text.find(name, at + 1)) {
    if ((at == 0 || !is_in_a_name(at - 1)) && !is_in_a_name(at + name.size())) return true;
  }
  return false;
}

struct EntryFacts {
  const Party* author = nullptr;
  Millis at{0};
  std::string reason;
};

struct RowFacts {
  Submission now;
  Unreleased unreleased;  // as it last was
  std::vector<EntryFacts> history;
  const Party* owner = nullptr;
  int times_admitted = 0;  // from the queue
  bool was_provisioned = false;
  bool was_rolling_back = false;
  bool was_repaired = false;
  bool noted_after_end = false;

  bool mentions(std::string_view name) const {
    return std::ranges::any_of(history, [&](const EntryFacts& entry) { return sim::mentions(entry.reason, name); });
  }
};

struct JournalFacts {
  std::map<std::int64_t, RowFacts> rows;
  std::map<std::string, std::vector<spark_cluster::Transition>> transitions;  // by the SparkCluster's UID
};

struct Facts {
  std::map<std::string, Birth> births;   // by UID
  std::map<std::string, PodFacts> pods;  // drivers, by UID
  std::array<JournalFacts, 2> journals;
  std::map<std::string, Plan> plans;  // by application id
  std::set<std::string> tampered;     // the applications of which another party has deleted an object
  std::set<std::string> wanted;       // namespace/name of each submit's first pod
  std::set<std::string> contested;    // the namespaces in which two parties have wanted one name
  bool clock_has_jumped = false;
  bool quota_was_too_small = false;  // for a driver and its executor

  // The paths of what stock Spark means to create for a driver, by application id.
  std::map<std::string, std::vector<std::string>> stock_parts;

  std::map<std::string, std::map<std::int64_t, Object>> specs;  // SparkClusters, by UID and generation

  bool is_about_applications = false;
  std::map<std::string, std::vector<Object>> resources;  // every version of each application and schedule, by UID
  bool is_obstructed = false;  // a refusal or another party, and not only a crash, may have cost a run its pod

  bool is_at_rest = false;  // every resource has converged, and no one else changes anything
};

}  // namespace relight::sim

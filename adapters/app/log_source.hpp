#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "relight/cluster.hpp"
#include "relight/submission.hpp"

// Whose log `relight logs` and its route show.
namespace relight::app {

// The container to read, by one copy of its pod.
struct LogSource {
  Json pod;
  std::string container;  // an init container, if that has failed the pod
  bool started = false;   // and its node still has it
  bool ended = false;

  // Its query can be added to.
  std::string path() const;
};

// A submission's driver, or one of its executors.
struct LogOwner {
  Submission record;
  std::optional<std::int64_t> executor;

  // "the driver" or "executor 2".
  std::string title() const;
  std::string lookup_path() const;
  // From the reply to that path. Nothing if the pod is gone: a namesake's log would be another job's.
  std::optional<LogSource> source_in(const Json& body) const;
  // For a source that is gone or has not started.
  std::string why_no_log(const std::optional<LogSource>& source) const;
};

// A kubelet that has lost a container answers 200 all the same, with a complaint that no line feed ends.
inline bool has_a_line(std::string_view log) { return log.find('\n') != log.npos; }

}  // namespace relight::app

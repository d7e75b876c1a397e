#pragma once

#include <optional>
#include <string>
#include <vector>

#include "relight/plan.hpp"
#include "relight/time.hpp"

namespace relight {

enum class Rerun { never, failed, finished };
enum class OnInterrupt { resume, rollback };

// What a driver creates as it starts.
struct InitialExecutors {
  int count = 0;
  std::vector<Resource> each;  // a pod and its claims
  std::vector<Resource> once;
};

// What a caller asks for, as far as the engine needs to know it. Its Plan is rendered later, if it is admitted.
struct Job {
  std::string ns;
  std::optional<std::string> id;  // the caller's own
  std::string app_name;
  std::string proxy_user;
  std::string job_digest;       // image, main resource, class and arguments
  std::string settings_digest;  // those, and the settings and files that shape the objects
  Json details;                 // for history, redacted: image, main_resource, main_class, arguments, settings

  std::vector<std::string> executor_claims;

  Rerun rerun = Rerun::never;
  std::optional<OnInterrupt> on_interrupt;  // by default, resume only what has a caller's id
  std::optional<bool> use_gate;             // by default, unless the pod names its own scheduler
  Millis wait_for_mounts{0};
  Millis start_timeout{0};  // zero is no limit
  Millis wait_for_quota{0};
  InitialExecutors initial_executors;  // only if it may wait for quota
};

// What Spark makes up at random for one start. A renderer must derive every such value from these two.
struct StartNames {
  std::string name_token;  // 16 hex digits, the same for every start of an attempt: it ends the name prefix
  std::string app_id;      // "spark-" and 32 hex digits, new for each start: the conf ConfigMap and local directories
};

}  // namespace relight

#pragma once

#include <string>

#include "engine/k8s/objects.hpp"
#include "engine/k8s/requests.hpp"

// The labels, annotations and gate with which Relight and Spark mark a driver's objects.
namespace relight {

inline constexpr const char* our_gate = "spark.apache.org/driver-resources";

namespace label {
inline constexpr const char* id = "relight.dev/id";
inline constexpr const char* attempt = "relight.dev/attempt";
inline constexpr const char* app = "relight.dev/app";
inline constexpr const char* receipt = "relight.dev/receipt";  // on a receipt: the hour since 1970 in which it was left
}  // namespace label

namespace annotation {
inline constexpr const char* id = "relight.dev/id";
inline constexpr const char* app_name = "relight.dev/app-name";
inline constexpr const char* actor = "relight.dev/actor";
inline constexpr const char* proxy_user = "relight.dev/proxy-user";
inline constexpr const char* origin = "relight.dev/origin";
inline constexpr const char* resume_deadline = "relight.dev/resume-deadline";
inline constexpr const char* start_timeout_ms = "relight.dev/start-timeout-ms";
inline constexpr const char* job_digest = "relight.dev/job-digest";
inline constexpr const char* settings_digest = "relight.dev/settings-digest";
inline constexpr const char* receipt = "relight.dev/receipt";          // "true" if its end is to leave one
inline constexpr const char* reservation = "relight.dev/reservation";  // see footprint.hpp
inline constexpr const char* latch = "relight.dev/latch";
inline constexpr const char* driver_container = "relight.dev/driver-container";
inline constexpr const char* exit_exception = "spark.exit-exception";  // Spark's, from 4.1
inline constexpr const char* repair = "relight.dev/repair";            // the user's: "false" exempts it
}  // namespace annotation

// Zero unless it is one of Relight's.
int attempt_of(const Json& object);
bool is_exempt(const Json& object);
std::string latch_name_of(const Json& pod);
std::string latch_path_of(const Json& pod);

// These two work for stock Spark's drivers too. The second is "" for a pod that spark-submit did not build.
std::string driver_container_of(const Json& pod);
std::string generated_conf_name(const Json& pod);

bool has_our_gate(const Json& pod);
// Other parties' gates are kept as they are.
Json with_our_gate(Json pod, bool gated);

// The empty ConfigMap with which a rollback takes the name of a pod's latch.
bool is_blocker(const Json& config_map);

// Asks whether the server would create it. A real start would do without the gate, if that were what is refused.
Request dry_create(const Resource& resource, std::vector<std::string> secrets);

}  // namespace relight

#pragma once

#include <string>

#include "adapters/spark/settings.hpp"
#include "relight/json.hpp"

// The inputs of Spark's feature step for Volcano.
namespace relight::spark {

inline constexpr const char* pod_group_template_key = "spark.kubernetes.scheduler.volcano.podGroupTemplateFile";

// Whether it is the driver's one custom step. Beside any other, real Spark runs them all.
bool has_volcano_step(const Settings& settings);

// Throws BadInput that starts with `source`.
Json parse_pod_group_template(const std::string& text, const std::string& source);

}  // namespace relight::spark

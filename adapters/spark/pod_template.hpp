#pragma once

#include <string>

#include "adapters/spark/versions.hpp"
#include "relight/json.hpp"

namespace relight::spark {

// Reads YAML or JSON as Spark's Kubernetes client does: each scalar takes the type of its field, and nulls go.
// Throws BadInput that starts with `source`.
Json parse_pod_template(const std::string& text, const std::string& source, const Version& version);

}  // namespace relight::spark

#pragma once

#include <string_view>

#include "relight/cluster.hpp"

namespace relight::kube {

inline constexpr int max_json_depth = 128;

// The wanted parts of what the API server sent, or else all of it but metadata.managedFields. Null unless the text is
// one whole JSON object, and those parts are nested within the limit.
Json parse_object(std::string_view text, const Fields* wanted = nullptr);

}  // namespace relight::kube

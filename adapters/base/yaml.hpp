#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "relight/json.hpp"

namespace relight {

inline constexpr int max_yaml_depth = 64;
inline constexpr int max_yaml_values = 200'000;  // with aliases expanded

// Gives an unquoted scalar its type. Readers of YAML disagree on that, so each caller brings its own rule.
using ScalarRule = std::function<Json(const std::string&)>;

// Reads the first document of YAML or JSON. Without a rule, every scalar but null stays text.
// Throws BadInput that starts with `source` ("the kubeconfig /etc/kube.yaml").
Json yaml_to_json(const std::string& text, std::string_view source, const ScalarRule& rule = {});

}  // namespace relight

#pragma once

#include <optional>
#include <string_view>

namespace relight {

// The amount of a Kubernetes quantity such as 500m, 1.5Gi or 12e6. Nothing if the text is none.
std::optional<double> parse_quantity(std::string_view text);

}  // namespace relight

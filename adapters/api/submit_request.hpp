#pragma once

#include <string>

#include "adapters/api/backend.hpp"

namespace relight::api {

inline constexpr int max_request_depth = 64;
inline constexpr int max_request_values = 50'000;

// Reads the body of a submit, with none of this process's files or environment. Throws Rejection.
Order read_order(const std::string& body, Instant now);

}  // namespace relight::api

#pragma once

#include <cstddef>
#include <string_view>

#include "relight/cluster.hpp"

namespace relight::kube {

inline constexpr std::size_t max_reply_bytes = std::size_t{64} << 20;  // also of one watch event

// What a whole HTTP answer means. A 2xx that is not whole JSON may have been cut short, so its outcome is unknown.
Reply read_reply(int status, std::string_view body, const Fields* wanted = nullptr);

}  // namespace relight::kube

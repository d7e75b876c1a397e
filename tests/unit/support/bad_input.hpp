#pragma once

#include <gmock/gmock.h>

#include <string>

#include "relight/error.hpp"

namespace relight {

// EXPECT_THAT([&] { … }, is_refused("words of the message"))
inline auto is_refused(const std::string& words) { return testing::ThrowsMessage<BadInput>(testing::HasSubstr(words)); }

}  // namespace relight

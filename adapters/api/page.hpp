#pragma once

#include <string_view>

#include "adapters/http/server.hpp"

namespace relight::api {

// The history page, at "/", and the files that it loads. They hold no data.
bool is_page_file(std::string_view path);
// The path must be one of those.
http::Response page_reply(std::string_view path);

}  // namespace relight::api

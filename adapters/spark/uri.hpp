#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace relight::spark {

// Spark takes whatever is not a valid URI with a scheme for a path on the client, so that gives "file".
std::string uri_scheme(std::string_view text);
// The path of a "file" URI, less its fragment. It may be relative.
std::filesystem::path client_path(std::string_view text);
// A dependency as Spark writes it back, with only the escapes that a URI needs.
std::string respelled_uri(std::string_view uri);

}  // namespace relight::spark

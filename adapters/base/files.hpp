#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace relight {

inline constexpr std::size_t max_file_bytes = std::size_t{8} << 20;

// Throws BadInput, naming `what` ("the kubeconfig") and the path, if the file is unreadable or over the limit.
std::string read_file(const std::filesystem::path& path, std::string_view what);

}  // namespace relight

#include "adapters/base/files.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "relight/error.hpp"

namespace relight {

std::string read_file(const std::filesystem::path& path, std::string_view what) {
  const auto refusal = [&](std::string_view cause) {
    return BadInput(fmt::format("cannot read {} {}: {}", what, path.string(), cause));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) throw refusal(std::strerror(errno));
  // Read in pieces, since a pipe such as <(…) has no size to ask for.
  std::string bytes;
  std::array<char, 16384> piece{};
  while (const std::size_t length = std::fread(piece.data(), 1, piece.size(), file.get())) {
    bytes.append(piece.data(), length);
    if (bytes.size() > max_file_bytes)
      throw refusal(fmt::format("it is over the limit of {} MiB", max_file_bytes >> 20));
  }
  if (std::ferror(file.get())) throw refusal(std::strerror(errno));
  return bytes;
}

}  // namespace relight

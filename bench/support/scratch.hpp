#pragma once

#include <filesystem>

#include "adapters/base/crypto.hpp"

namespace relight::bench {

// A folder that is removed with this object. TMPDIR chooses its disk, and so what a sync costs.
struct Scratch {
  Scratch() { std::filesystem::create_directories(path); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  const std::filesystem::path path = std::filesystem::temp_directory_path() / ("relight-bench-" + random_hex(8));
};

}  // namespace relight::bench

#pragma once

#include <functional>
#include <memory>

#include "relight/journal.hpp"

namespace relight::sim {

// Opens one journal for one more process.
using Disk = std::function<std::unique_ptr<Journal>()>;

// A journal with no SQLite, for speed. A test requires the same transcripts from both kinds.
Disk memory_disk();

}  // namespace relight::sim

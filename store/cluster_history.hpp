#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "relight/spark_cluster.hpp"

namespace relight::store {

// A further connection to a journal that `open_journal` has migrated. Use both on one thread. Throws JournalError.
std::unique_ptr<spark_cluster::History> open_cluster_history(const std::filesystem::path& path, std::string cluster,
                                                             std::string actor);

}  // namespace relight::store

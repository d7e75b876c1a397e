#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "adapters/spark/host.hpp"
#include "adapters/spark/inputs.hpp"

// Files on the client that have no upload path to go to. They travel in objects that the driver owns and mounts, and
// Spark serves them from there to the executors.
namespace relight::spark {

inline constexpr std::string_view upload_path_key = "spark.kubernetes.file.upload.path";

// Each setting, and its option.
inline constexpr auto dependency_lists =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"spark.jars", "--jars"},
                                                                  {"spark.files", "--files"},
                                                                  {"spark.archives", "--archives"},
                                                                  {"spark.submit.pyFiles", "--py-files"}});

// Empty if there is an upload path. Throws BadInput for a file that is missing, too large, or may not be sent.
LocalFiles read_local_files(const Inputs& inputs, const Host& host);

}  // namespace relight::spark

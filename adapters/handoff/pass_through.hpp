#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "adapters/spark/application.hpp"

namespace relight::handoff {

// Goes around bin/spark-submit, which may be Relight itself.
std::vector<std::string> spark_submit_argv(const std::filesystem::path& spark_home,
                                           const std::vector<std::string>& words);

// Becomes the real spark-submit, for whatever is not Kubernetes cluster mode. Throws BadInput if there is none.
[[noreturn]] void exec_spark(const spark::Application& application, const spark::Arguments& arguments);

}  // namespace relight::handoff

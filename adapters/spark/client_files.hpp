#pragma once

#include <string>
#include <vector>

#include "adapters/spark/host.hpp"
#include "adapters/spark/inputs.hpp"

namespace relight::spark {

// Reads the files that the settings and the environment name. A template on a remote file system is left out.
ClientFiles read_client_files(const Inputs& inputs, const Host& host, std::vector<std::string>& warnings);

}  // namespace relight::spark

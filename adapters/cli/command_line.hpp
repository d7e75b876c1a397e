#pragma once

#include <string>
#include <vector>

namespace relight::cli {

// `words` starts with the program's name. Returns the exit status.
int run(const std::vector<std::string>& words);

}  // namespace relight::cli

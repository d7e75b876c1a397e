#include <cstdio>
#include <cstdlib>

#include "adapters/cli/command_line.hpp"
#include "adapters/cli/loader_variables.hpp"

int main(int argc, char** argv) {
  relight::cli::restore_loader_variables();
  const int status = relight::cli::run({argv, argv + argc});
  std::fflush(nullptr);
  std::quick_exit(status);  // the TLS libraries would spend milliseconds on freeing their tables
}

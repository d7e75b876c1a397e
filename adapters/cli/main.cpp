#include "adapters/cli/command_line.hpp"
#include "adapters/cli/loader_variables.hpp"

int main(int argc, char** argv) {
  relight::cli::restore_loader_variables();
  return relight::cli::run({argv, argv + argc});
}

#include "adapters/cli/command_line.hpp"

int main(int argc, char** argv) { return relight::cli::run({argv, argv + argc}); }

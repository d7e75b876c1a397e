#include "adapters/cli/commands.hpp"
#include "relight/error.hpp"

namespace relight::cli {

void apply(const Options& /*options*/) { throw BadInput("`relight apply` is not built yet"); }

}  // namespace relight::cli

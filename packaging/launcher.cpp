// The tarball's `relight` and `spark-submit`. It is linked statically, so it needs nothing of the machine. It replaces
// itself with the bundled loader, which is told of the libraries by an argument, so that no child inherits them.
#include <sys/auxv.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

#include "adapters/cli/loader_variables.hpp"

namespace {

constexpr int bad_input = 2;

// Both bin/relight and libexec/relight/spark-submit are under the tarball's top folder.
std::filesystem::path bundle_of(const std::filesystem::path& launcher) {
  const std::filesystem::path folder = launcher.parent_path();
  const std::filesystem::path above = folder.parent_path();
  return (folder.filename() == "bin" ? above : above.parent_path()) / "lib/relight";
}

}  // namespace

int main(int argc, char** argv) {
  // Unlike /proc/self/exe, this needs no mount and keeps the name of a link.
  const char* started_as = reinterpret_cast<const char*>(getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
  std::error_code unresolved;
  const std::filesystem::path bundle = bundle_of(std::filesystem::canonical(started_as, unresolved));
  const std::string loader = bundle / "relight-loader";
  const std::string program = bundle / "relight";

  // $ORIGIN is the program's folder, whose name may hold a colon.
  std::vector<const char*> words{loader.c_str(), "--inhibit-cache", "--library-path", "$ORIGIN",
                                 "--argv0",      started_as,        program.c_str()};
  if (argc > 1) words.insert(words.end(), argv + 1, argv + argc);
  words.push_back(nullptr);
  relight::cli::hide_loader_variables();
  execv(loader.c_str(), const_cast<char* const*>(words.data()));
  std::fprintf(
      stderr,
      "relight: cannot run %s: %s\n  Keep the tarball's folders together, and link to %s instead of copying it.\n",
      loader.c_str(), std::strerror(errno), std::filesystem::path(started_as).filename().c_str());
  return bad_input;
}

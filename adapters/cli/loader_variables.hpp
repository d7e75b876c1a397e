#pragma once

#include <unistd.h>

#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

// An image may set LD_PRELOAD to a library that was built for its own glibc. The tarball's launcher hides the loader's
// variables from the glibc that it brings, and the program restores them for its children.
namespace relight::cli {

inline void rename_variables(std::string_view old_prefix, std::string_view new_prefix) {
  std::vector<std::string> names;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text(*entry);
    if (text.starts_with(old_prefix)) names.emplace_back(text.substr(0, text.find('=')));
  }
  for (const std::string& name : names) {
    const std::string renamed = std::string(new_prefix) + name.substr(old_prefix.size());
    if (const char* value = std::getenv(name.c_str())) setenv(renamed.c_str(), value, 1);
    unsetenv(name.c_str());
  }
}

inline void hide_loader_variables() { rename_variables("LD_", "RELIGHT_HIDDEN_LD_"); }
inline void restore_loader_variables() { rename_variables("RELIGHT_HIDDEN_LD_", "LD_"); }

}  // namespace relight::cli

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace relight {

// Passed in wherever it is needed, so that a request can be resolved without this process's own.
struct Environment {
  std::map<std::string, std::string, std::less<>> variables;

  static Environment of_process();
  // Nothing if it is unset or empty.
  std::optional<std::string> get(std::string_view name) const;
};

// The operating system's name for the user, or the uid where it has none, as in many containers.
std::string login_name();
std::string host_name();

}  // namespace relight

#include "adapters/base/environment.hpp"

#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace relight {

Environment Environment::of_process() {
  Environment environment;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text(*entry);
    const std::size_t equals = text.find('=');
    if (equals != text.npos) environment.variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

std::optional<std::string> Environment::get(std::string_view name) const {
  const auto found = variables.find(name);
  if (found == variables.end() || found->second.empty()) return std::nullopt;
  return found->second;
}

std::string login_name() {
  const passwd* user = getpwuid(geteuid());
  return user ? user->pw_name : std::to_string(geteuid());
}

std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

}  // namespace relight

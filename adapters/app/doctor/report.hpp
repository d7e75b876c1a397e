#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "adapters/app/flags.hpp"

namespace relight::app::doctor {

enum class Level {
  ok,
  note,     // matters only to those who use a certain feature
  unknown,  // could not be checked
  warning,  // submissions work, but not as well as they could
  failure,  // submissions will not work
};

struct Permission {
  std::string verb;
  std::string resource;  // perhaps with a subresource, as in pods/log
  std::string group;

  bool operator==(const Permission&) const = default;
};

struct Finding {
  std::string check;
  Level level = Level::ok;
  std::string message;
  std::string fix;
  std::vector<Permission> missing;
  std::string ns;  // empty unless it is about one namespace
};

using Findings = std::vector<Finding>;

enum class Importance {
  essential,
  advised,   // in the Role, though submissions work without it
  optional,  // only for a feature, and not in the Role
};

// One rule of a Role, and the reason for it.
struct Need {
  Importance importance = Importance::essential;
  std::vector<std::string> verbs;
  std::vector<std::string> resources;
  std::string purpose;  // follows "needed"
  std::string group;

  std::vector<Permission> permissions() const;
};

struct Role {
  std::string name;
  std::string ns;       // empty for a ClusterRole
  std::string subject;  // as an option of `kubectl create rolebinding`
  std::vector<Need> needs;
};

struct Report {
  Findings findings;
  std::vector<Role> roles;

  std::ptrdiff_t count(Level level) const { return std::ranges::count(findings, level, &Finding::level); }
};

// Says what will and won't work, with the features of `serve` that are on. It writes nothing.
Report examine(const ConfigFlags& flags, const std::string& service_account, const ServeFlags& serve);

}  // namespace relight::app::doctor

#pragma once

#include <optional>
#include <set>
#include <string>

#include "relight/history.hpp"

// Finding the submission that a person means, for a command and for a route alike.
namespace relight {

struct NamedStart {
  Submission record;
  bool by_pod = false;  // or by application id; so it may be an earlier attempt than its id's latest
};

// `target` is an id, namespace:pod, a pod's name or an application id, tried in that order. `scope` may give a cluster
// and namespaces, though namespace:pod is found in any. Throws BadInput if several namespaces have it.
std::optional<NamedStart> find_start(HistoryReader& history, const Query& scope, const std::string& target);

void require_one_namespace(const std::set<std::string>& namespaces, const std::string& target);

}  // namespace relight

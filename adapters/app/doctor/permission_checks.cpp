#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "adapters/app/doctor/checks.hpp"
#include "engine/k8s/replies.hpp"
#include "relight/plan.hpp"

namespace relight::app::doctor {
namespace {

bool is_among(const Permission& permission, const std::vector<Permission>& permissions) {
  return std::find(permissions.begin(), permissions.end(), permission) != permissions.end();
}

std::vector<Permission> permissions_of(const Role& role) {
  std::vector<Permission> all;
  for (const Need& need : role.needs) {
    for (const Permission& permission : need.permissions()) all.push_back(permission);
  }
  return all;
}

// "create/get configmaps, services; delete pods"
std::string in_words(const std::vector<Permission>& permissions) {
  std::map<std::string, std::vector<std::string>> verbs;
  for (const Permission& permission : permissions) verbs[permission.resource].push_back(permission.verb);
  std::map<std::vector<std::string>, std::vector<std::string>> resources;
  for (const auto& [resource, its] : verbs) resources[its].push_back(resource);
  std::vector<std::string> parts;
  parts.reserve(resources.size());
  for (const auto& [shared, on] : resources) {
    parts.push_back(fmt::format("{} {}", fmt::join(shared, "/"), fmt::join(on, ", ")));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

void judge_needs(const std::string& check, const Role& role, const std::vector<Permission>& denied,
                 const std::string& fix, Findings& findings) {
  std::vector<Permission> allowed = permissions_of(role);
  std::erase_if(allowed, [&](const Permission& permission) { return is_among(permission, denied); });
  if (!allowed.empty()) findings.push_back({check, Level::ok, "may " + in_words(allowed)});

  for (const Need& need : role.needs) {
    std::vector<Permission> missing = need.permissions();
    std::erase_if(missing, [&](const Permission& permission) { return !is_among(permission, denied); });
    if (missing.empty()) continue;
    const bool optional = need.importance == Importance::optional;
    const Level in_role = need.importance == Importance::essential ? Level::failure : Level::warning;
    findings.push_back(
        {check, optional ? Level::note : in_role,
         fmt::format("may not {}: needed {}{}", in_words(missing), optional ? "only " : "", need.purpose),
         optional ? "" : fix, missing});
  }
}

const Permission patch_pods{"patch", "pods"};
const Permission update_pods{"update", "pods"};

// The same choice as the engine's, for a pod with no node and the default scheduler.
Finding route_for(const ServerInfo& server, const AccessReviews& reviews) {
  const auto latch = [](Level level, const std::string& why) {
    return Finding{"route", level, fmt::format("latch: {}, so a driver waits for its conf ConfigMap", why)};
  };
  if (!server.has_gates()) return latch(Level::ok, "servers before 1.27 have no scheduling gates");
  if (!reviews.reply.ok()) return latch(Level::note, "access reviews get no answer");
  const std::string caveat = server.release ? "" : ", unless the server is older than 1.27";
  if (!is_among(patch_pods, reviews.denied))
    return {"route", Level::ok, "patch: a patch lifts the scheduling gate" + caveat};
  if (!is_among(update_pods, reviews.denied)) {
    return {"route", Level::ok,
            "update: this user may not patch pods, so an update lifts the scheduling gate" + caveat};
  }
  return latch(Level::note, "this user may neither patch nor update pods");
}

Finding unreviewed_submitter(Session& session, const Reply& reply) {
  const std::string message = describe_failure("review this user's access", reply);
  const char* fix = "Give the kubeconfig's user credentials that this server accepts.";
  if (reply.is(401)) return {"submitter", Level::failure, message, fix};
  // libcurl can lose the body of a refused POST, so ask with a GET. Any user but the anonymous one may read /api.
  if (reply.is(403) && code_of(session.get("/api")) == Cause::Code::anonymous)
    return {"submitter", Level::failure, "the server takes this user for system:anonymous", fix};
  if (!is_refusal(reply)) return {"submitter", Level::failure, message, "Try again once the server answers."};
  return {"submitter", Level::unknown, message, "Compare this user's Role with the one that is printed."};
}

Finding find_service_account(Session& session, const std::string& ns, const std::string& name) {
  const std::string title = fmt::format("the ServiceAccount {}/{}", ns, name);
  const Reply reply = session.get(core_collection(ns, "serviceaccounts") + "/" + name);
  if (reply.ok()) return {"driver", Level::ok, title + " exists"};
  if (reply.is(403)) return {"driver", Level::unknown, fmt::format("this user may not ask whether {} exists", title)};
  if (!reply.is(404)) return {"driver", Level::unknown, describe_failure("read " + title, reply)};
  return {"driver", Level::failure, title + " does not exist",
          fmt::format("Run `kubectl create serviceaccount {} -n {}`, or name your drivers' with --service-account.",
                      name, ns)};
}

}  // namespace

void check_submitter(Session& session, const Role& role, const ServerInfo& server, Findings& findings) {
  std::vector<Permission> asked = permissions_of(role);
  if (server.has_gates()) asked.push_back(update_pods);
  const AccessReviews reviews = review_self(session, role.ns, asked);
  if (reviews.reply.ok()) {
    Role needed = role;
    if (!is_among(update_pods, reviews.denied) &&
        is_among(patch_pods, reviews.denied)) {  // one does as well as the other
      std::erase_if(needed.needs, [](const Need& need) { return is_among(patch_pods, need.permissions()); });
    }
    judge_needs("submitter", needed, reviews.denied,
                fmt::format("Apply the Role {}, and bind it to this user.", role.name), findings);
  } else {
    findings.push_back(unreviewed_submitter(session, reviews.reply));
  }
  findings.push_back(route_for(server, reviews));
}

void check_reviewer(Session& session, const Role& role, Findings& findings) {
  const AccessReviews reviews = review_self(session, role.ns, permissions_of(role));
  if (!reviews.reply.ok())
    return findings.push_back(
        {"reviews", Level::unknown, describe_failure("review this user's access", reviews.reply)});
  judge_needs("reviews", role, reviews.denied,
              fmt::format("Apply the ClusterRole {}, and bind it to this user.", role.name), findings);
}

void check_driver(Session& session, const Role& role, const std::string& service_account, Findings& findings) {
  findings.push_back(find_service_account(session, role.ns, service_account));
  const AccessReviews reviews = review_service_account(session, role.ns, service_account, permissions_of(role));
  const std::string fix = fmt::format("Apply the Role {}, and bind it to \"{}\"; or give another --service-account.",
                                      role.name, service_account);
  if (reviews.reply.ok()) return judge_needs("driver", role, reviews.denied, fix, findings);
  const std::string what = fmt::format("ask what the ServiceAccount {}/{} may do", role.ns, service_account);
  if (!reviews.reply.is(403))
    return findings.push_back({"driver", Level::unknown, describe_failure(what, reviews.reply)});
  findings.push_back({"driver", Level::unknown, "this user may not " + what,
                      "Run this as a user who may create localsubjectaccessreviews, such as the namespace's admin."});
}

}  // namespace relight::app::doctor

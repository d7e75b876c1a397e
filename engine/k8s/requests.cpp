#include "engine/k8s/requests.hpp"

#include <fmt/format.h>

#include <set>

#include "engine/k8s/objects.hpp"
#include "relight/error.hpp"

namespace relight {

std::string name_for_url(const std::string& name) {
  const bool is_valid = !name.empty() && name.front() != '.' &&
                        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == name.npos;
  return is_valid ? name : "invalid_name";
}

std::string path_of_pod(const Json& pod) { return core_collection(namespace_of(pod), "pods") + "/" + object_name(pod); }

std::string pod_watch_path(const std::string& ns, const std::string& name) {
  return core_collection(ns, "pods") + "?fieldSelector=metadata.name%3D" + name;
}

std::vector<std::string> collections_in(const std::vector<std::string>& namespaces, const std::string& group,
                                        const std::string& plural) {
  if (namespaces.empty()) return {group + "/" + plural};
  std::vector<std::string> paths;
  for (const std::string& ns : std::set(namespaces.begin(), namespaces.end()))
    paths.push_back(fmt::format("{}/namespaces/{}/{}", group, ns, plural));
  return paths;
}

std::string as_dry_run(const std::string& path) {
  return path + (path.find('?') == path.npos ? '?' : '&') + "dryRun=All";
}

namespace {

Json merge_patch_between(const Json& before, const Json& after) {
  if (!before.is_object() || !after.is_object()) return after;
  Json patch = Json::object();
  for (const auto& entry : before.items()) {
    if (!after.contains(entry.key())) patch[entry.key()] = nullptr;
  }
  for (const auto& [key, value] : after.items()) {
    if (value != field(before, {key})) patch[key] = merge_patch_between(field(before, {key}), value);
  }
  return patch;
}

}  // namespace

Json status_patch(const Json& object, const Json& status) {
  return {{"metadata", {{"resourceVersion", version_of(object)}}},
          {"status", merge_patch_between(field(object, {"status"}), status)}};
}

Json event_about(const Json& about, const std::string& name, const char* type, const std::string& reason,
                 const std::string& message, Instant now) {
  return {{"metadata", {{"name", name}}},
          {"involvedObject", about},
          {"type", type},
          {"reason", reason},
          {"message", message},
          {"source", {{"component", "relight"}}},
          {"count", 1},
          {"firstTimestamp", format_timestamp(now)},
          {"lastTimestamp", format_timestamp(now)}};
}

Json delete_options(const std::string& uid, const std::string& version) {
  invariant(!uid.empty(), "a delete names its object's UID");
  Json options{{"propagationPolicy", "Background"}, {"preconditions", {{"uid", uid}}}};
  if (!version.empty()) options["preconditions"]["resourceVersion"] = version;
  return options;
}

Request self_review() {
  return {"POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews",
          R"({"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"})"};
}

Request pod_access_review(const std::string& ns, const char* verb) {
  const Json attributes{{"namespace", ns}, {"resource", "pods"}, {"verb", verb}};
  const Json review{{"apiVersion", "authorization.k8s.io/v1"},
                    {"kind", "SelfSubjectAccessReview"},
                    {"spec", {{"resourceAttributes", attributes}}}};
  return {"POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", to_text(review)};
}

}  // namespace relight

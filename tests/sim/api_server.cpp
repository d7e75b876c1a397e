#include "tests/sim/api_server.hpp"

#include <fmt/format.h>

#include <algorithm>

// It uses nothing of engine/, so that a mistake there is not made here too.
namespace relight::sim {
namespace {

constexpr int default_grace_s = 30;

Reply success(int status, Json body) { return {Delivery::answered, status, std::move(body)}; }
Reply not_found() { return refusal(404, "NotFound", "not found"); }
Reply conflict() { return refusal(409, "Conflict", "the object has been modified"); }

// "pods", and whether an object's name follows.
std::pair<std::string, bool> resource_in(const std::string& url) {
  std::string_view path = std::string_view(url).substr(0, url.find('?'));
  const auto skip = [&](int segments) {
    while (segments-- > 0) path.remove_prefix(path.find('/') + 1);
  };
  skip(path.starts_with("/apis/") ? 4 : 3);
  if (path.starts_with("namespaces/")) skip(2);
  return {std::string(path.substr(0, path.find('/'))), path.find('/') != std::string_view::npos};
}

const char* verb_of(const std::string& method, bool is_named) {
  if (method == "GET") return is_named ? "get" : "list";
  return method == "POST" ? "create" : method == "PUT" ? "update" : method == "PATCH" ? "patch" : "delete";
}

bool contradicts(const Json& given, const Json& object, const char* key) {
  return given.contains(key) && given[key] != object["metadata"][key];
}

bool is_pod(const std::string& path) { return resource_in(path).first == "pods"; }
bool is_stateful_set(const std::string& path) { return resource_in(path).first == "statefulsets"; }
// Other kinds have one too, which Relight does not read.
bool has_generation(const std::string& path) {
  return is_stateful_set(path) || resource_in(path).first == "sparkclusters" ||
         resource_in(path).first.ends_with("sparkapplications");
}
bool has_finalizers(const Json& object) { return !field(object, {"metadata", "finalizers"}).empty(); }

// Only a pod that a kubelet may be running is given time.
int grace_for(const Json& pod, const Json& options) {
  const std::string phase = text_field(pod, {"status", "phase"});
  if (text_field(pod, {"spec", "nodeName"}).empty() || phase == "Succeeded" || phase == "Failed") return 0;
  return options.value("gracePeriodSeconds", default_grace_s);
}

// One field stands for all that can be invalid, and one for all that are immutable.
std::optional<Reply> validate_stateful_set(const Json& set, const Json& before) {
  if (field(set, {"spec"}).value("minReadySeconds", 0) < 0)
    return refusal(422, "Invalid", "spec.minReadySeconds: must be greater than or equal to 0");
  if (field(set, {"spec", "serviceName"}) != field(before, {"spec", "serviceName"}))
    return refusal(422, "Invalid", "updates to statefulset spec for fields other than a few are forbidden");
  return std::nullopt;
}

void next_generation(Json& object) {
  Json& metadata = object["metadata"];
  metadata["generation"] = metadata.value("generation", 0) + 1;
}

void drop_gates(Json& pod, const Json& directives) {
  Json kept = Json::array();
  for (const Json& gate : field(pod, {"spec", "schedulingGates"})) {
    const Json directive{{"$patch", "delete"}, {"name", gate["name"]}};
    if (std::find(directives.begin(), directives.end(), directive) == directives.end()) kept.push_back(gate);
  }
  pod["spec"].erase("schedulingGates");
  if (!kept.empty()) pod["spec"]["schedulingGates"] = std::move(kept);
}

}  // namespace

std::optional<ObjectChange> ObjectChange::seen_through(const Selector& selector) const {
  if (!selector.covers(collection())) return std::nullopt;
  const bool matched = before && selector.selects(*before);
  if (selector.selects(*after)) return ObjectChange{path, matched ? before : nullptr, after, deleted};
  if (!matched) return std::nullopt;
  Json last_match = *before;
  last_match["metadata"]["resourceVersion"] = field(*after, {"metadata", "resourceVersion"});
  return ObjectChange{path, before, std::make_shared<const Json>(std::move(last_match)), true};
}

std::string resource_of(const std::string& url) { return resource_in(url).first; }

Reply refusal(int status, const char* reason, const std::string& message) {
  return {Delivery::answered, status, {{"reason", reason}}, message};
}

Reply ApiServer::handle(const Request& request) {
  const auto [resource, is_named] = resource_in(request.path);
  const std::string action = fmt::format("{} {}", verb_of(request.method, is_named), resource);
  if (forbidden.contains(action)) return refusal(403, "Forbidden", "this user cannot " + action);
  if (resource == "podgroups" && !has_volcano) return not_found();
  if (request.method == "GET") return get(request.path);
  Json body = Json::parse(request.body);
  if (resource == "selfsubjectaccessreviews") return review(body);
  const std::string path = request.path.substr(0, request.path.find('?'));
  if (request.method == "POST") return create(path, std::move(body), request.path.ends_with("?dryRun=All"));
  if (path.ends_with("/status")) return patch_status(path.substr(0, path.rfind('/')), body);
  if (spoils_pod_updates && resource == "pods" && request.method != "DELETE" && find(request.path))
    return refusal(422, "Invalid", "pod updates may not change fields other than a few");
  if (request.method == "PUT") return replace(request.path, std::move(body));
  if (request.method == "DELETE") return remove(path, body);
  return patch(request.path, body, request.content_type == "application/strategic-merge-patch+json");
}

Reply ApiServer::review(const Json& body) const {
  const Json& asked = field(body, {"spec", "resourceAttributes"});
  const std::string action = text_field(asked, {"verb"}) + " " + text_field(asked, {"resource"});
  return success(201, {{"status", {{"allowed", !forbidden.contains(action)}}}});
}

Reply ApiServer::get(const std::string& url) const {
  if (resource_in(url).second) {
    const Object object = find(url);
    return object ? success(200, *object) : not_found();
  }
  Json items = Json::array();
  for (const Object& object : list(Selector(url))) items.push_back(*object);
  return success(200, {{"items", std::move(items)}});
}

Reply ApiServer::create(const std::string& collection, Json object, bool is_dry_run) {
  const std::string path = collection + "/" + text_field(object, {"metadata", "name"});
  if (is_pod(path)) {
    if (drops_gates && object.contains("spec")) object["spec"].erase("schedulingGates");
    if (object["spec"].contains("schedulingGates") && object["spec"].contains("nodeName"))
      return refusal(422, "Invalid", "nodeName cannot be set until all schedulingGates have been cleared");
    object["status"] = {{"phase", "Pending"}};
  }
  if (auto invalid = is_stateful_set(path) ? validate_stateful_set(object, object) : std::nullopt) return *invalid;
  if (const auto quota = quotas.find(collection);
      quota != quotas.end() && list(Selector(collection)).size() >= quota->second) {
    return refusal(403, "Forbidden", "exceeded quota");
  }
  if (auto refused = admit ? admit(collection, object, is_dry_run) : std::nullopt) return *refused;
  if (find(path)) return refusal(409, "AlreadyExists", "already exists");
  if (has_generation(path)) object["metadata"]["generation"] = 1;
  object["metadata"]["uid"] = fmt::format("uid-{}", version_ + 1);
  object["metadata"]["creationTimestamp"] = format_timestamp(wall_clock_());
  return success(201, is_dry_run ? object : *store(path, std::move(object)));
}

Reply ApiServer::patch(const std::string& path, const Json& patch, bool strategic) {
  const Object current = find(path);
  if (!current) return not_found();
  const Json& given = field(patch, {"metadata"});
  if (contradicts(given, *current, "resourceVersion")) return conflict();
  if (contradicts(given, *current, "uid")) return refusal(422, "Invalid", "metadata.uid: field is immutable");
  Json object = *current;
  strategic ? drop_gates(object, field(patch, {"spec", "schedulingGates"})) : object.merge_patch(patch);
  return replace(path, std::move(object));
}

Reply ApiServer::patch_status(const std::string& path, const Json& patch) {
  Json kept{{"status", field(patch, {"status"})}};
  for (const char* key : {"uid", "resourceVersion"}) {
    if (const Json& given = field(patch, {"metadata", key}); !given.is_null()) kept["metadata"][key] = given;
  }
  return this->patch(path, kept, false);
}

Reply ApiServer::replace(const std::string& path, Json object) {
  const Object current = find(path);
  if (!current) return not_found();
  if (contradicts(object["metadata"], *current, "uid") || contradicts(object["metadata"], *current, "resourceVersion"))
    return conflict();
  if (object == *current) return success(200, std::move(object));
  if (auto invalid = is_stateful_set(path) ? validate_stateful_set(object, *current) : std::nullopt) return *invalid;
  if (has_generation(path) && field(object, {"spec"}) != field(*current, {"spec"})) next_generation(object);
  if (field(object, {"metadata", "deletionGracePeriodSeconds"}) != 0 || has_finalizers(object))
    return success(200, *store(path, std::move(object)));
  erase(path, *current);
  return success(200, std::move(object));
}

Reply ApiServer::remove(const std::string& path, const Json& options) {
  Object object = find(path);
  if (!object) return not_found();
  const Json& preconditions = field(options, {"preconditions"});
  if (contradicts(preconditions, *object, "uid") || contradicts(preconditions, *object, "resourceVersion"))
    return conflict();
  if (options.contains("dryRun")) return success(200, *object);

  const int grace_s = is_pod(path) ? grace_for(*object, options) : 0;
  const Json& earlier_grace_s = field(*object, {"metadata", "deletionGracePeriodSeconds"});
  if ((is_pod(path) || has_finalizers(*object)) && (earlier_grace_s.is_null() || earlier_grace_s > grace_s)) {
    // A shorter grace counts from now, so the last copy hides when the deletion began.
    Json marked = *object;
    if (has_generation(path)) next_generation(marked);
    marked["metadata"]["deletionGracePeriodSeconds"] = grace_s;
    marked["metadata"]["deletionTimestamp"] =
        format_timestamp(std::chrono::floor<std::chrono::seconds>(wall_clock_()) + std::chrono::seconds(grace_s));
    object = store(path, std::move(marked));
  }
  const bool stays = has_finalizers(*object) || field(*object, {"metadata", "deletionGracePeriodSeconds"}) > 0;
  return success(200, *(stays ? object : erase(path, *object)));
}

void ApiServer::edit(const std::string& path, const std::function<void(Json&)>& change) {
  Json object = *objects_.at(path);
  change(object);
  replace(path, std::move(object));
}

Object ApiServer::find(const std::string& path) const {
  const auto found = objects_.find(path);
  return found == objects_.end() ? nullptr : found->second;
}

std::vector<Object> ApiServer::list(const Selector& selector) const {
  const std::string prefix = std::string(selector.prefix()) + "/";
  std::vector<Object> selected;
  for (auto at = objects_.lower_bound(prefix); at != objects_.end() && at->first.starts_with(prefix); ++at) {
    const std::string_view collection = std::string_view(at->first).substr(0, at->first.rfind('/'));
    if (selector.covers(collection) && selector.selects(*at->second)) selected.push_back(at->second);
  }
  return selected;
}

Object ApiServer::store(const std::string& path, Json object) {
  object["metadata"]["resourceVersion"] = std::to_string(++version_);
  auto after = std::make_shared<const Json>(std::move(object));
  tell({path, std::exchange(objects_[path], after), after});
  return after;
}

Object ApiServer::erase(const std::string& path, Json last_copy) {
  last_copy["metadata"]["resourceVersion"] = std::to_string(++version_);
  const ObjectChange change{path, find(path), std::make_shared<const Json>(std::move(last_copy)), true};
  objects_.erase(change.path);
  tell(change);
  return change.after;
}

void ApiServer::tell(const ObjectChange& change) {
  for (const auto& observer : observers) observer(change);
}

}  // namespace relight::sim

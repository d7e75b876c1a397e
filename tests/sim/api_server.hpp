#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "relight/cluster.hpp"
#include "tests/sim/selector.hpp"

namespace relight::sim {

using Object = std::shared_ptr<const Json>;

// One version of one object, as a watch reports it.
struct ObjectChange {
  std::string path;
  Object before;  // null if it is new
  Object after;   // if it is deleted, its last copy
  bool deleted = false;

  std::string_view collection() const { return std::string_view(path).substr(0, path.rfind('/')); }
  bool is_of(std::string_view resource) const { return collection().substr(collection().rfind('/') + 1) == resource; }
  // What a watch with this selector is told. To it, an object that stops matching is deleted.
  std::optional<ObjectChange> seen_through(const Selector& selector) const;
};

// "pods"
std::string resource_of(const std::string& url);

Reply refusal(int status, const char* reason, const std::string& message);

// As much of the API server as Relight can tell apart. test_model.py holds it against the real one.
class ApiServer {
 public:
  explicit ApiServer(std::function<Instant()> wall_clock) : wall_clock_(std::move(wall_clock)) {}

  bool drops_gates = false;                   // as before 1.27
  bool spoils_pod_updates = false;            // as a mutating webhook can
  bool has_volcano = false;                   // its CRD is installed
  std::set<std::string> forbidden;            // such as "patch pods"
  std::map<std::string, std::size_t> quotas;  // by collection
  std::function<std::optional<Reply>(const std::string& collection, const Json&, bool is_dry_run)> admit;
  std::vector<std::function<void(const ObjectChange&)>> observers;

  Reply handle(const Request& request);

  // For the cluster's other parties, who may do anything.
  Reply create(const std::string& collection, Json object, bool is_dry_run = false);
  Reply remove(const std::string& path, const Json& options = Json::object());
  void edit(const std::string& path, const std::function<void(Json&)>& change);
  Object find(const std::string& path) const;
  std::vector<Object> list(const Selector& selector) const;
  const std::map<std::string, Object>& objects() const { return objects_; }

 private:
  Reply review(const Json& body) const;
  Reply get(const std::string& url) const;
  Reply patch(const std::string& path, const Json& patch, bool strategic);
  Reply patch_status(const std::string& path, const Json& patch);
  Reply replace(const std::string& path, Json object);
  Object store(const std::string& path, Json object);
  Object erase(const std::string& path, Json last_copy);
  void tell(const ObjectChange& change);

  std::function<Instant()> wall_clock_;
  std::map<std::string, Object> objects_;  // by path
  std::uint64_t version_ = 0;
};

}  // namespace relight::sim

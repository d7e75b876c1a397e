#include "engine/k8s/quota.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/k8s/objects.hpp"
#include "relight/pod_requests.hpp"

namespace relight {
namespace {

constexpr const char* claims = "persistentvolumeclaims";

Json only(const Json& object, std::initializer_list<const char*> keys) {
  Json kept = Json::object();
  for (const char* key : keys) {
    if (const Json& value = field(object, {key}); !value.is_null()) kept[key] = value;
  }
  return kept;
}

// "pods", or "podgroups.scheduling.volcano.sh".
std::string resource_name_of(const Resource& resource) {
  const std::string plural = resource.collection.substr(resource.collection.rfind('/') + 1);
  const std::string& version = text_field(resource.body, {"apiVersion"});
  const std::size_t slash = version.find('/');
  return slash == version.npos ? plural : plural + "." + version.substr(0, slash);
}

bool has_affinity_across_namespaces(const Json& spec) {
  const auto reaches_out = [](const Json& entry) {
    const Json& term = entry.contains("podAffinityTerm") ? entry["podAffinityTerm"] : entry;
    return !field(term, {"namespaces"}).empty() || term.contains("namespaceSelector");
  };
  for (const char* kind : {"podAffinity", "podAntiAffinity"}) {
    for (const Json& terms : field(spec, {"affinity", kind})) {
      if (std::any_of(terms.begin(), terms.end(), reaches_out)) return true;
    }
  }
  return false;
}

Json outline_of_pod(const Json& spec) {
  Json kept = only(spec, {"activeDeadlineSeconds", "overhead", "priorityClassName", "resources"});
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : field(spec, {list}))
      kept[list].push_back(only(container, {"resources", "restartPolicy"}));
  }
  if (has_affinity_across_namespaces(spec)) kept["crossNamespaceAffinity"] = true;
  return {{"resource", "pods"}, {"spec", std::move(kept)}};
}

Json outline_of_claim(const Json& spec) {
  return {{"resource", claims}, {"spec", only(spec, {"resources", "storageClassName", "volumeAttributesClassName"})}};
}

// A pod as the LimitRanges will leave it.
class DefaultedPod {
 public:
  DefaultedPod(const Json& outline, const std::vector<Json>& limit_ranges) : outline_(outline) {
    for (const Json& range : limit_ranges) {
      for (const Json& limit : field(range, {"spec", "limits"})) {
        if (text_field(limit, {"type"}) != "Container") continue;
        default_requests_.merge(amounts_in(field(limit, {"defaultRequest"})));
        default_limits_.merge(amounts_in(field(limit, {"default"})));
      }
    }
  }

  Amounts usage() const {
    const Amounts overhead = amounts_in(field(outline_, {"spec", "overhead"}));
    Amounts requests = with_defaults(of_whole_pod("requests"), sum(&DefaultedPod::requests));
    requests.merge(of_whole_pod("limits"));
    add_amounts(requests, overhead);
    Amounts usage;
    for (const auto& [name, amount] : requests) usage[name] = usage["requests." + name] = amount;
    for (const auto& [name, amount] : with_defaults(of_whole_pod("limits"), sum(&DefaultedPod::limits))) {
      const bool is_native = name.find('/') == name.npos && !name.starts_with("hugepages-");
      if (is_native) usage["limits." + name] = amount + (overhead.contains(name) ? overhead.at(name) : 0);
    }
    return usage;
  }

  bool is_best_effort() const {
    const Amounts amounts = usage();
    return std::ranges::none_of(std::initializer_list<const char*>{"cpu", "memory", "limits.cpu", "limits.memory"},
                                [&](const char* name) { return amounts.contains(name) && amounts.at(name) > 0; });
  }

  // A quota of CPU or memory refuses a pod of which any container leaves that amount out.
  bool leaves_out(const std::string& name) const {
    const std::string bare = name.substr(name.find('.') + 1);
    if ((bare != "cpu" && bare != "memory") || !field(outline_, {"spec", "resources"}).empty()) return false;
    for (const char* list : {"initContainers", "containers"}) {
      for (const Json& container : field(outline_, {"spec", list})) {
        if (!(name.starts_with("limits.") ? limits(container) : requests(container)).contains(bare)) return true;
      }
    }
    return false;
  }

 private:
  Amounts requests(const Json& container) const {
    return with_defaults(requests_of_container(container), default_requests_);
  }
  Amounts limits(const Json& container) const { return with_defaults(limits_of_container(container), default_limits_); }
  Amounts sum(Amounts (DefaultedPod::*amounts_of)(const Json&) const) const {
    return sum_over_containers(outline_, [&](const Json& container) { return (this->*amounts_of)(container); });
  }
  Amounts of_whole_pod(const char* bound) const { return amounts_in(field(outline_, {"spec", "resources", bound})); }

  const Json& outline_;
  Amounts default_requests_, default_limits_;
};

Amounts usage_of(const Json& outline, const std::vector<Json>& limit_ranges) {
  const std::string& resource = text_field(outline, {"resource"});
  const Json& spec = field(outline, {"spec"});
  Amounts usage = resource == "pods" ? DefaultedPod(outline, limit_ranges).usage() : Amounts();
  usage[resource] = usage["count/" + resource] = 1;
  if (resource == claims) {
    const std::string of_class = text_field(spec, {"storageClassName"}) + ".storageclass.storage.k8s.io/";
    usage[of_class + claims] = 1;
    usage["requests.storage"] = usage[of_class + "requests.storage"] =
        amounts_in(field(spec, {"resources", "requests"}))["storage"];
  }
  const std::string& type = text_field(spec, {"type"});
  if (type == "LoadBalancer") usage["services.loadbalancers"] = 1;
  if (type == "NodePort" || (type == "LoadBalancer" && field(spec, {"allocateLoadBalancerNodePorts"}) != false))
    usage["services.nodeports"] = static_cast<double>(whole_number(field(spec, {"ports"})));
  return usage;
}

// `value` is empty if the object has none.
bool is_selected(const std::string& value, const Json& requirement) {
  const Json& values = field(requirement, {"values"});
  const std::string& how = text_field(requirement, {"operator"});
  const bool is_listed = std::find(values.begin(), values.end(), value) != values.end();
  return how == "In" ? is_listed : how == "NotIn" ? !is_listed : value.empty() == (how == "DoesNotExist");
}

bool is_in_scope(const Json& outline, const Json& requirement, const std::vector<Json>& limit_ranges) {
  const std::string& scope = text_field(requirement, {"scopeName"});
  const std::string& resource = text_field(outline, {"resource"});
  const Json& spec = field(outline, {"spec"});
  if (scope == "VolumeAttributesClass")
    return resource == claims && is_selected(text_field(spec, {"volumeAttributesClassName"}), requirement);
  if (resource != "pods") return false;
  if (scope == "PriorityClass") return is_selected(text_field(spec, {"priorityClassName"}), requirement);
  if (scope.ends_with("Terminating")) return spec.contains("activeDeadlineSeconds") == (scope == "Terminating");
  if (scope.ends_with("BestEffort"))
    return DefaultedPod(outline, limit_ranges).is_best_effort() == (scope == "BestEffort");
  return scope == "CrossNamespacePodAffinity" && spec.contains("crossNamespaceAffinity");
}

bool applies_to(const Json& quota, const Json& outline, const std::vector<Json>& limit_ranges) {
  Json requirements = field(quota, {"spec", "scopeSelector", "matchExpressions"});
  for (const Json& scope : field(quota, {"spec", "scopes"}))
    requirements.push_back({{"scopeName", scope}, {"operator", "Exists"}});
  return std::all_of(requirements.begin(), requirements.end(),
                     [&](const Json& requirement) { return is_in_scope(outline, requirement, limit_ranges); });
}

Amounts charged_to(const Json& quota, const Demands& demands, const std::vector<Json>& limit_ranges) {
  Amounts sum;
  for (const auto& [outline, count] : demands) {
    if (applies_to(quota, outline, limit_ranges)) add_amounts(sum, usage_of(outline, limit_ranges), count);
  }
  return sum;
}

// Kubernetes counts in thousandths, which sums of floating-point numbers only come near.
bool exceeds(double amount, double limit) { return std::round(amount * 1000) > std::round(limit * 1000); }

// What the driver leaves out too, a webhook may fill in. The API server tells that when the driver is created.
bool only_executors_leave_out(const std::string& name, const Json& quota, const Demands& wanted, const Room& room) {
  std::vector<bool> leave_out;
  for (const Demand& demand : wanted) {
    if (text_field(demand.outline, {"resource"}) != "pods") continue;
    leave_out.push_back(applies_to(quota, demand.outline, room.limit_ranges) &&
                        DefaultedPod(demand.outline, room.limit_ranges).leaves_out(name));
  }
  return !room.may_miss_limit_ranges && leave_out.size() > 1 && !leave_out.front() && leave_out.back();
}

std::optional<Cause> why_it_never_fits(const Room& room, const Json& quota, const Demands& wanted) {
  const std::string title = title_of("ResourceQuota", quota);
  Amounts needed = charged_to(quota, wanted, room.limit_ranges);
  for (const auto& [name, hard] : amounts_in(field(quota, {"spec", "hard"}))) {
    if (only_executors_leave_out(name, quota, wanted, room)) {
      return Cause(fmt::format("{} counts {}, which a container of the executors does not give", title, name),
                   Cause::Code::quota_needs_limit);
    }
    if (!exceeds(needed[name], hard)) continue;
    return Cause(fmt::format("the driver and its initial executors need {} of {}, and {} allows only {}",
                             as_quantity(needed[name]), name, title, as_quantity(hard)),
                 Cause::Code::quota);
  }
  return std::nullopt;
}

// The API server goes by the status, which follows an edit of the spec.
void add_shortfalls(const Room& room, const Json& quota, const Demands& wanted, std::vector<std::string>& shortfalls) {
  const std::string title = title_of("ResourceQuota", quota);
  Amounts needed = charged_to(quota, wanted, room.limit_ranges);
  Amounts promised = charged_to(quota, room.promised, room.limit_ranges);
  const Amounts used = amounts_in(field(quota, {"status", "used"}));
  for (const auto& [name, hard] :
       with_defaults(amounts_in(field(quota, {"status", "hard"})), amounts_in(field(quota, {"spec", "hard"})))) {
    if (needed[name] == 0) continue;
    if (!used.contains(name)) return shortfalls.push_back(fmt::format("{} has yet to count its {}", title, name));
    const double free = hard - used.at(name) - promised[name];
    if (!exceeds(needed[name], free)) continue;
    shortfalls.push_back(fmt::format("{} is short of {} by {} (needs {}; of {}, {} used and {} reserved)", title, name,
                                     as_quantity(needed[name] - free), as_quantity(needed[name]), as_quantity(hard),
                                     as_quantity(used.at(name)), as_quantity(promised[name])));
  }
}

}  // namespace

Json outlines_of(const Resource& resource) {
  const std::string name = resource_name_of(resource);
  const Json& spec = field(resource.body, {"spec"});
  if (name == claims) return Json::array({outline_of_claim(spec)});
  Json outlines = Json::array({name == "pods" ? outline_of_pod(spec) : Json{{"resource", name}}});
  if (name == "services" && spec.contains("type")) {
    outlines[0]["spec"] = only(spec, {"type", "allocateLoadBalancerNodePorts"});
    outlines[0]["spec"]["ports"] = field(spec, {"ports"}).size();
  }
  for (const Json& volume : field(spec, {"volumes"})) {
    if (const Json& claim = field(volume, {"ephemeral", "volumeClaimTemplate", "spec"}); !claim.is_null())
      outlines.push_back(outline_of_claim(claim));
  }
  return outlines;
}

std::optional<Shortage> Room::shortage_for(const Demands& wanted) const {
  std::vector<std::string> shortfalls;
  for (const Json& quota : quotas) {
    if (const auto why = why_it_never_fits(*this, quota, wanted)) return Shortage{*why, true};
    add_shortfalls(*this, quota, wanted, shortfalls);
  }
  if (shortfalls.empty()) return std::nullopt;
  return Shortage{{fmt::to_string(fmt::join(shortfalls, "; ")), Cause::Code::quota}};
}

}  // namespace relight

#include "engine/submission/footprint.hpp"

#include <algorithm>

#include "engine/k8s/objects.hpp"

namespace relight {
namespace {

Json outlines_of_all(const std::vector<Resource>& resources) {
  Json outlines = Json::array();
  for (const Resource& resource : resources) {
    for (Json& outline : outlines_of(resource)) outlines.push_back(std::move(outline));
  }
  return outlines;
}

void add_demands(Demands& demands, const Json& outlines, std::int64_t count) {
  for (const Json& outline : outlines) demands.push_back({outline, static_cast<double>(count)});
}

}  // namespace

bool has_batch_scheduler(const Json& pod) {
  const auto names_one = [](std::string_view name, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return name.find(word) != name.npos; });
  };
  const auto is_a_mark = [&](std::string_view key) {
    return names_one(key, {"kueue.x-k8s.io/", "volcano.sh/", "yunikorn.apache.org/"});
  };
  for (const char* marks : {"labels", "annotations"}) {
    for (const auto& mark : field(pod, {"metadata", marks}).items()) {
      if (is_a_mark(mark.key())) return true;
    }
  }
  const Json& gates = field(pod, {"spec", "schedulingGates"});
  return names_one(text_field(pod, {"spec", "schedulerName"}), {"volcano", "yunikorn"}) ||
         std::any_of(gates.begin(), gates.end(),
                     [&](const Json& gate) { return is_a_mark(text_field(gate, {"name"})); });
}

// A claim that the user has named may exist, so only the API server can say whether it takes room.
Json footprint_of(const Job& job, const Plan& plan) {
  Json footprint;
  for (const Resource* resource : plan.in_order()) {
    if (!resource->may_exist && !namespace_of(resource->body).empty())
      footprint["own"][resource->path()] = outlines_of(*resource);
  }
  if (const InitialExecutors& executors = job.initial_executors; executors.count > 0) {
    footprint["reservation"] = {{"executors", executors.count},
                                {"each", outlines_of_all(executors.each)},
                                {"once", outlines_of_all(executors.once)}};
  }
  return footprint;
}

Demands own_demands(const Submission& record, bool has_pod) {
  Demands demands;
  for (const auto& object : field(record.footprint(), {"own"}).items()) {
    const auto is_created = [&](const ObjectRecord& known) {
      return known.path() == object.key() && !known.uid.empty();
    };
    const bool exists = object.key() == record.pod_path() ? has_pod : std::ranges::any_of(record.objects, is_created);
    if (!exists) add_demands(demands, object.value(), 1);
  }
  return demands;
}

Demands reserved_demands(const Json& reservation, int executors_started) {
  const std::int64_t executors = whole_number(field(reservation, {"executors"}));
  Demands demands;
  if (executors <= executors_started) return demands;
  add_demands(demands, field(reservation, {"each"}), executors - executors_started);
  if (executors_started == 0) add_demands(demands, field(reservation, {"once"}), 1);
  return demands;
}

Demands whole_demands(const Submission& record) {
  Demands demands = own_demands(record, false);
  for (Demand& demand : reserved_demands(field(record.footprint(), {"reservation"}), 0))
    demands.push_back(std::move(demand));
  return demands;
}

}  // namespace relight

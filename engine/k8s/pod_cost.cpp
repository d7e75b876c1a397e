#include "engine/k8s/pod_cost.hpp"

#include <utility>

#include "engine/k8s/pod_status.hpp"
#include "relight/quantity.hpp"

namespace relight {
namespace {

Meter meter_of_container(const Json& container, const Json& state) {
  constexpr double bytes_per_gib = 0x1p30;
  const Json& terminated = field(state, {"terminated"});
  const auto started_at = time_in(terminated.is_null() ? field(state, {"running"}) : terminated, "startedAt");
  if (!started_at) return {};
  const auto request = [&](const char* resource) {
    return parse_quantity(text_field(container, {"resources", "requests", resource})).value_or(0);
  };
  const Meter running{.per_second = {request("cpu"), request("memory") / bytes_per_gib}, .since = *started_at};
  return terminated.is_null() ? running : Meter{running.at(time_in(terminated, "finishedAt").value_or(*started_at))};
}

}  // namespace

std::optional<Meter> meter_of(const Json& pod) {
  Meter meter;
  for (const auto& [containers, statuses] :
       {std::pair("initContainers", "initContainerStatuses"), std::pair("containers", "containerStatuses")}) {
    for (const Json& status : field(pod, {"status", statuses})) {
      if (is_missing_from_node(status)) return std::nullopt;
      const Json& container = entry_named(field(pod, {"spec", containers}), text_field(status, {"name"}));
      meter = meter + meter_of_container(container, field(status, {"state"}));
    }
  }
  return meter;
}

}  // namespace relight

#pragma once

#include <memory>

#include "adapters/api/metrics.hpp"
#include "relight/cluster.hpp"
#include "relight/journal.hpp"

// Ports that count what passes through them, so that the engine knows nothing of metrics.
namespace relight::api {

std::unique_ptr<Cluster> metered(Cluster& cluster, Metrics& metrics);
std::unique_ptr<Journal> metered(std::unique_ptr<Journal> journal, Metrics& metrics);

}  // namespace relight::api

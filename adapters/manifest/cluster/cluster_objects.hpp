#pragma once

#include "relight/spark_cluster.hpp"

namespace relight::manifest::cluster {

// The objects of a SparkCluster, under the names that Apache's operator gives them. Throws BadInput.
spark_cluster::Blueprint render(const Json& resource);

}  // namespace relight::manifest::cluster

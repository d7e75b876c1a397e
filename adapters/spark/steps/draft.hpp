#pragma once

#include <string>
#include <vector>

#include "adapters/spark/inputs.hpp"
#include "relight/job.hpp"
#include "relight/plan.hpp"

namespace relight::spark {

// The submission as the steps build it up.
struct Draft {
  const Inputs& inputs;
  const Settings& settings;
  const StartNames& names;
  std::vector<std::string>& warnings;
  std::string ns;
  std::string app_name;
  std::string prefix;

  Json pod;
  Json container;         // the driver's, which joins the pod last
  Properties properties;  // the driver's spark.properties
  Plan plan;

  bool has(Since feature) const { return inputs.version.has(feature); }
  void add_env(const std::string& name, const std::string& value);
  // Adds a volume with that source ({"secret": …}), and returns the driver's mount of it.
  Json& mount(const std::string& volume, Json source, const std::string& path);

  Resource core_resource(const std::string& kind, const std::string& name) const;
  // An immutable ConfigMap or Secret.
  Resource data_resource(const std::string& kind, const std::string& name, const Properties& data) const;
};

// A volume source that mounts each of those files of a ConfigMap under its own name.
Json listed_config_map(const std::string& name, const Properties& files);

}  // namespace relight::spark

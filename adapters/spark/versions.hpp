#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/spark/host.hpp"
#include "adapters/spark/settings.hpp"

namespace relight::spark {

// A release line, as 100 * major + minor.
using Line = int;

// Every way in which the lines differ, and the first line that does it.
enum class Since : Line {
  native_rendering = 305,

  load_spark_defaults = 400,     // --load-spark-defaults, and --driver-default-class-path
  heap_flag_is_a_word = 400,     // before, "Xmx" anywhere in the driver's Java options is refused
  app_id_in_labels = 400,        // {{APP_ID}}
  minimum_overhead = 400,        // spark.driver.minMemoryOverhead
  single_pod_claims = 400,       // ReadWriteOncePod
  more_volume_options = 400,     // claim labels and annotations, subPathExpr, hostPath's type
  volume_size_needs_unit = 400,  // a bare size below 1024 is refused
  octal_in_templates = 400,      // 0440 and 0o440 as file modes; and no 1.0 for a 32-bit number

  connect_port = 401,            // on the pod and the service
  version_in_image = 401,        // {{SPARK_VERSION}}
  excluded_steps = 401,          // spark.kubernetes.driver.pod.excludedFeatureSteps
  python_version_ignored = 401,  // before, spark.kubernetes.pyspark.pythonVersion must be 3
  shipped_files_are_utf8 = 401,  // before, stray bytes in Hadoop's files are replaced

  network_policy = 402,

  no_privilege_escalation = 403,
};

struct Version {
  std::string spark;  // such as 4.1.2
  std::string scala;
  Line line = 0;

  bool has(Since feature) const { return line >= static_cast<Line>(feature); }
};

std::optional<Version> installed_version(const Host& host);
// spark.relight.sparkVersion, else that of the jars in SPARK_HOME, else the newest line that is tested.
Version choose_version(const Settings& settings, const Host& host, std::vector<std::string>& warnings);

}  // namespace relight::spark

#pragma once

#include <string>
#include <vector>

#include "adapters/spark/steps/draft.hpp"

namespace relight::spark {

// What Spark puts in place of a token in spark.properties.
inline constexpr const char* redacted_token = "<present_but_redacted>";

// Builds the objects that stock Spark would. Throws BadInput.
Plan run_steps(const Inputs& inputs, const std::string& ns, const StartNames& names, Instant submit_time,
               std::vector<std::string>& warnings);

// A step that Spark runs for both driver and executor pods reads the settings of the draft's role.
namespace steps {

// pod.cpp
void start_from_template(Draft& draft);
// Moves Spark's own container from the pod's list to the draft.
void take_spark_container(Draft& draft);
void identity(Draft& draft);
void image(Draft& draft);
void placement(Draft& draft);
void privileges(Draft& draft);
// The pod's labels, less the template's.
Properties driver_labels(const Draft& draft);

// sizes.cpp
void cores(Draft& draft);
void memory(Draft& draft);
void custom_resources(Draft& draft);

// network.cpp
inline constexpr int default_block_manager_port = 7079;
void ports(Draft& draft);
void service(Draft& draft);
void network_policy(Draft& draft);

// secrets.cpp
void credentials(Draft& draft);
void mounted_secrets(Draft& draft);
void secret_variables(Draft& draft);

// volumes.cpp
void check_executor_volumes(Draft& draft);
void volumes(Draft& draft);
void local_dirs(Draft& draft);

// command.cpp
void environment(Draft& draft);
void command(Draft& draft);

// files.cpp
void refuse_conflicts(Draft& draft);
void hadoop_conf(Draft& draft);
void kerberos(Draft& draft);
void executor_template(Draft& draft);
void local_files(Draft& draft);
void conf_map(Draft& draft);

// volcano.cpp
void volcano(Draft& draft);

}  // namespace steps
}  // namespace relight::spark

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "adapters/spark/arguments.hpp"
#include "adapters/spark/host.hpp"
#include "adapters/spark/inputs.hpp"
#include "relight/job.hpp"
#include "relight/plan.hpp"

// What `resolve` does with a submission once it has the settings, in order. Each phase has a file of its own.
namespace relight::spark {

// What spark-submit does before it builds a pod: refuses what cannot run, then decides the main resource, the name,
// the user and the lists of dependencies. Expects `inputs` to have its version and settings.
void prepare_submission(Inputs& inputs, const Arguments& arguments, const Host& host,
                        std::vector<std::string>& warnings);

// Reads the files that the settings and the environment name. A template on a remote file system is left out.
ClientFiles read_client_files(const Inputs& inputs, const Host& host, std::vector<std::string>& warnings);

// What the engine needs to know of a submission. Throws BadInput for a bad spark.relight.* setting.
Job describe_job(const Inputs& inputs, Millis usual_wait_for_quota);

// The first thing in a submission that takes a JVM or a shell, as a clause that names its setting.
// Throws BadInput for what real Spark could not do either.
std::optional<std::string> why_spark_is_needed(const Inputs& inputs, const Host& host);

// The first executor's pod, as far as it can be known before the driver runs. Only the driver creates executors, and it
// retries for ever those that are refused, so nobody would otherwise hear of a mistake in them.
struct ExecutorSketch {
  Resource pod;
  std::vector<Resource> claims;     // that each executor gets on demand
  std::vector<std::string> faults;  // each would stop Spark from building the pod, or the API server from taking it
};

ExecutorSketch sketch_executor(const Inputs& inputs, const std::string& ns, const StartNames& names);

// As many as Spark asks for at its start.
int initial_executors(const Settings& settings);

}  // namespace relight::spark

#pragma once

#include <string>

#include "relight/json.hpp"

// A pod in the form that spark-submit prints, and that schedulers parse.
namespace relight::cli {

std::string pod_line(const std::string& key, const std::string& value, int tabs = 1);
std::string pod_block(const Json& pod, const std::string& driver_container);
// The driver comes last, and only its exit is called an "exit code": Airflow takes the last one for the job's.
std::string container_blocks(const Json& pod, const std::string& driver_container, int tabs);

}  // namespace relight::cli

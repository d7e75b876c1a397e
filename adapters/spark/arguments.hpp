#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "relight/time.hpp"

namespace relight::spark {

// A spark-submit command line, taken apart but not yet interpreted.
struct Arguments {
  enum class Action { submit, status, kill, version, help };

  Action action = Action::submit;
  std::string target;  // of --status or --kill
  bool verbose = false;

  // Relight's own options.
  bool dry_run = false;
  std::optional<std::string> journal, kubeconfig, context, ns, log_tail;

  std::vector<std::string> for_spark;  // the words, less Relight's own options
  std::size_t options_end = 0;         // where in those the main resource stands, or would

  std::map<std::string, std::string> options;              // the last value of each, by its long name
  std::vector<std::pair<std::string, std::string>> confs;  // --conf and the options that equal one, in order
  std::optional<std::string> main_resource;
  std::vector<std::string> application_arguments;

  // What a manifest can ask for, and a command line cannot.
  bool driver_finds_dependencies = false;  // packages and remote files are not looked up here
  bool allows_servers = false;             // Spark Connect's and Thrift's, which spark-submit refuses in cluster mode
  bool executors_are_pods = true;          // and not a standalone cluster's
  Millis wait_for_quota{0};                // unless a setting says otherwise
};

// Throws BadInput.
Arguments parse_arguments(const std::vector<std::string>& words);

// The table of options, for `submit --help`.
std::string usage();

}  // namespace relight::spark

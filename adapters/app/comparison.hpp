#pragma once

#include <optional>
#include <string>
#include <vector>

#include "adapters/app/flags.hpp"
#include "relight/json.hpp"

namespace relight::app {

struct Difference {
  std::string name;
  Json from, to;  // null where a run has none
};

// How a run differs from another, its baseline.
struct Comparison {
  Json run, baseline;  // their records
  // Each is nothing unless the journal has that of both.
  std::optional<std::vector<Difference>> job, settings;
  std::vector<std::string> hidden;  // what both have with a hidden value, which may differ or not
};

// With no `baseline`, that is the application's last success. Throws BadInput if there is none.
Comparison compare(const ConfigFlags& flags, const std::string& target, const std::optional<std::string>& baseline);

}  // namespace relight::app

#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "relight/error.hpp"

namespace relight::cli {

// Ends a command. `advice` is a second line that says what is left, and what to do.
struct Failure : std::runtime_error {
  explicit Failure(const Error& error, std::string its_advice = "")
      : std::runtime_error(error.message), kind(error.kind), advice(std::move(its_advice)) {}

  Error::Kind kind;
  std::string advice;
};

// Runs a command, and prints what it throws.
int exit_status_of(bool as_spark_submit, const std::function<void()>& command);

// Others' text, made safe for a terminal and for a scheduler that takes the last "exit code:" for the driver's.
std::string harmless(std::string_view text);

// To standard output, in aligned columns.
void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view indent = "");

}  // namespace relight::cli

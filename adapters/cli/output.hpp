#pragma once

#include <nlohmann/json_fwd.hpp>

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

// With the control characters escaped that JSON allows and a terminal obeys.
std::string printable_json(const nlohmann::json& value, int indent = -1);

// To standard output. Throws Failure if it cannot be written.
void print_out(std::string_view text);
// In aligned columns, which are at least `widths` wide. Returns how wide they were.
std::vector<std::size_t> print_table(const std::vector<std::vector<std::string>>& rows, std::string_view indent = "",
                                     std::vector<std::size_t> widths = {});

}  // namespace relight::cli

#pragma once

#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/app/failure.hpp"

namespace relight::cli {

using app::Failure;
using Table = std::vector<std::vector<std::string>>;

// Returns its exit status.
int print_failure(const Failure& failure, bool as_spark_submit = false);
// Runs a command, and prints what it throws.
int exit_status_of(bool as_spark_submit, const std::function<void()>& command);

// With the control characters escaped that JSON allows and a terminal obeys.
std::string printable_json(const nlohmann::json& value, int indent = -1);
// A list's texts, each in quotes, or a map's as KEY=VALUE.
std::string words_of(const nlohmann::json& list);

// A record's, marked if anyone could have written it.
std::string actor_of(const nlohmann::json& record);

// Nothing fails if standard error cannot be written: a submission goes on without its reader.
void print_error(std::string_view text);
// These throw Failure if standard output cannot be written.
void print_out(std::string_view text);
void print_json(const nlohmann::json& value);
void flush_out();
// In aligned columns, which are at least `widths` wide. Returns how wide they were.
std::vector<std::size_t> print_table(const Table& rows, std::string_view indent = "",
                                     std::vector<std::size_t> widths = {});

}  // namespace relight::cli

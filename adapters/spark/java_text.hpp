#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/base/text.hpp"

// Text as Java and Spark read and print it.
namespace relight::spark {

// Like String.split: empty pieces stay, except at the end.
std::vector<std::string> split(std::string_view text, char separator);
// A comma-separated setting: trimmed, with no empty entries.
std::vector<std::string> split_list(std::string_view text);
std::string join_list(const std::vector<std::string>& entries);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
std::string without_byte_order_mark(std::string text);
// What String.length would say of this UTF-8.
std::size_t utf16_length(std::string_view text);

std::optional<std::int64_t> parse_integer(std::string_view text, int base = 10);
std::optional<double> parse_double(std::string_view text);
std::optional<bool> parse_boolean(std::string_view text);
// A size such as 512m or 2GB, in bytes. A bare number counts `unit`s.
std::optional<std::int64_t> parse_bytes(std::string_view text, std::int64_t unit);
// Like Double.toString.
std::string print_double(double value);

}  // namespace relight::spark

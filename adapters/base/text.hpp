#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace relight {

std::string_view trim(std::string_view text);
// Only ASCII letters change.
std::string lower_case(std::string_view text);
bool is_utf8(std::string_view bytes);
// The start of a text that may be too long to quote in a message.
std::string abridged(std::string_view text);
// One line that is safe on a terminal and in a log: control characters become escapes such as \x1b.
std::string printable(std::string_view text);
// The same, and with no "exit code:", since a scheduler takes the last one that it reads for the driver's.
std::string harmless(std::string_view text);

// "; did you mean X?" with the nearest of the known words, or nothing if none is near.
std::string did_you_mean(std::string_view given, const std::vector<std::string>& known);

// Nothing unless the whole text is one number. `base_or_format` is as for std::from_chars.
template <class Number>
std::optional<Number> parse_number(std::string_view text, auto... base_or_format) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base_or_format...);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// The text that a map has for a key.
std::optional<std::string> find_text(const auto& map, const auto& key) {
  const auto found = map.find(key);
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace relight

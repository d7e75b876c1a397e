#include "adapters/base/text.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace relight {

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n\f\v";
  const std::size_t first = text.find_first_not_of(blanks);
  return first == text.npos ? std::string_view() : text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

bool is_utf8(std::string_view bytes) { return simdjson::validate_utf8(bytes); }

std::string abridged(std::string_view text) {
  std::size_t length = 300;
  if (text.size() <= length) return std::string(text);
  while (length > 0 && (text[length] & 0xc0) == 0x80) --length;  // not inside a character
  return std::string(text.substr(0, length)) + "...";
}

std::string printable(std::string_view text) {
  std::string shown;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const bool c1_control = byte == 0xc2 && at + 1 < text.size() && (text[at + 1] & 0xe0) == 0x80;
    if (byte < 0x20 || byte == 0x7f || c1_control) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[c1_control ? ++at : at]));
    } else {
      shown += text[at];
    }
  }
  return shown;
}

std::string harmless(std::string_view text) {
  constexpr std::string_view phrase = "xit code:";
  std::string shown = printable(text);
  for (std::size_t at = shown.find(phrase); at != std::string::npos; at = shown.find(phrase, at)) {
    shown.erase(at + phrase.size() - 1, 1);
  }
  return shown;
}

std::string did_you_mean(std::string_view given, const std::vector<std::string>& known) {
  // How many letters must be added, dropped or changed.
  const auto distance = [given](std::string_view word) {
    std::vector<std::size_t> costs(word.size() + 1);
    std::iota(costs.begin(), costs.end(), 0);
    for (const char letter : given) {
      std::size_t diagonal = costs[0]++;
      for (std::size_t at = 1; at <= word.size(); ++at) {
        const std::size_t changed = diagonal + (word[at - 1] == letter ? 0 : 1);
        diagonal = std::exchange(costs[at], std::min({changed, costs[at] + 1, costs[at - 1] + 1}));
      }
    }
    return word.starts_with(given) ? std::min<std::size_t>(costs.back(), 1) : costs.back();
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  const std::size_t letters = given.size() - std::min(given.find_first_not_of('-'), given.size());
  if (nearest == known.end() || 3 * distance(*nearest) > letters + 2) return "";
  return fmt::format("; did you mean {}?", *nearest);
}

}  // namespace relight

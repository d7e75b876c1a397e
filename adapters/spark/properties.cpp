#include "adapters/spark/properties.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "adapters/base/text.hpp"
#include "relight/error.hpp"
#include "relight/json.hpp"

namespace relight::spark {
namespace {

constexpr int max_properties = 20'000;
constexpr std::string_view escape_letters = "tnrf";
constexpr std::string_view escaped_controls = "\t\n\r\f";

void skip_blanks(std::string_view& text) { text.remove_prefix(std::min(text.find_first_not_of(" \t\f"), text.size())); }

class PropertiesReader {
 public:
  PropertiesReader(std::string_view text, std::string_view source) : rest_(text), source_(source) {}

  Properties read() {
    Properties properties;
    for (int entries = 0; !rest_.empty();) {
      const std::string_view first = next_line();
      if (first.empty() || first[0] == '#' || first[0] == '!') continue;
      if (++entries > max_properties) refuse(fmt::format("it is over the limit of {} settings", max_properties));
      const std::string line = with_continuations(first);
      if (!is_utf8(line) || line.find('\0') != line.npos) refuse("it is not UTF-8 text; save the file as UTF-8");
      std::string_view text = line;
      const std::string key = unescape_until(text, "=: \t\f");
      skip_blanks(text);
      if (text.starts_with('=') || text.starts_with(':')) text.remove_prefix(1);
      skip_blanks(text);
      properties[key] = unescape_until(text, "");
    }
    return properties;
  }

 private:
  std::string_view next_line() {
    ++line_number_;
    std::string_view line = rest_.substr(0, rest_.find_first_of("\r\n"));
    rest_.remove_prefix(line.size());
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
    skip_blanks(line);
    return line;
  }

  std::string with_continuations(std::string_view line) {
    std::string whole;
    while ((line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1) {
      whole += line.substr(0, line.size() - 1);
      line = next_line();
    }
    return whole.append(line);
  }

  std::string unescape_until(std::string_view& text, std::string_view stops) const {
    std::string plain;
    while (!text.empty() && stops.find(text[0]) == stops.npos) {
      if (text.starts_with("\\u")) {
        plain += unescape_unicode(text);
      } else if (text[0] == '\\') {
        const std::size_t control = escape_letters.find(text[1]);
        plain += control == text.npos ? text[1] : escaped_controls[control];
        text.remove_prefix(2);
      } else {
        plain += text[0];
        text.remove_prefix(1);
      }
    }
    return plain;
  }

  // JSON spells these escapes alike, surrogate pairs included.
  std::string unescape_unicode(std::string_view& text) const {
    std::size_t length = 0;
    while (length < text.size() && text.substr(length).starts_with("\\u")) length += 6;
    const Json decoded = Json::parse(fmt::format("\"{}\"", text.substr(0, length)), nullptr, false);
    if (!decoded.is_string()) refuse(R"(\u is not followed by a character's code; write a backslash as \\)");
    text.remove_prefix(length);
    return decoded;
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw BadInput(fmt::format("{}, line {}: {}", source_, line_number_, cause));
  }

  std::string_view rest_;
  std::string_view source_;
  int line_number_ = 0;
};

void append_escaped(std::string& out, std::string_view text, bool is_key) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\0') {
      out += "\\u0000";
      continue;
    }
    const std::size_t control = escaped_controls.find(text[at]);
    const bool special = std::string_view("\\=:#!").find(text[at]) != text.npos;
    if (control != text.npos || special || (text[at] == ' ' && (is_key || at == 0))) out += '\\';
    out += control == text.npos ? text[at] : escape_letters[control];
  }
}

}  // namespace

Properties parse_properties(std::string_view text, std::string_view source) {
  return PropertiesReader(text, source).read();
}

std::string print_properties(const Properties& properties) {
  std::string text;
  for (const auto& [key, value] : properties) {
    append_escaped(text, key, true);
    text += '=';
    append_escaped(text, value, false);
    text += '\n';
  }
  return text;
}

}  // namespace relight::spark

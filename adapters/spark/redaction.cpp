#include "adapters/spark/redaction.hpp"

#include <algorithm>

#include "adapters/spark/java_text.hpp"

namespace relight::spark {
namespace {

constexpr const char* redaction_mark = "*********(redacted)";
constexpr std::size_t max_pattern_bytes = 1024;
constexpr std::size_t max_matched_bytes = 4096;  // anything longer is hidden unread

// Nothing if POSIX would read the pattern otherwise than Java does, or could take very long over it.
std::optional<std::string> as_posix_pattern(const std::string& java) {
  const std::string pattern = replace_all(replace_all(java, "(?i)", ""), "(?:", "(");
  if (pattern.size() > max_pattern_bytes || pattern.find('{') != pattern.npos || pattern.find("(?") != pattern.npos) {
    return std::nullopt;
  }
  bool in_brackets = false;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '[' || pattern[at] == ']') in_brackets = pattern[at] == '[';
    // The C library copies whatever a + repeats, so nested ones grow exponentially.
    if (!in_brackets && pattern[at] == '+' && at > 0 && std::string_view("+*?)").find(pattern[at - 1]) != pattern.npos)
      return std::nullopt;
    if (pattern[at] != '\\') continue;
    const bool same_meaning = std::string_view(".*+?|()[]^$\\wWsSbB").find(pattern[++at]) != pattern.npos;
    if (in_brackets || !same_meaning) return std::nullopt;
  }
  return "^.*(" + pattern + ")";  // one pass, and not one from every offset
}

}  // namespace

std::string without_url_passwords(std::string_view text) {
  std::string shown;
  for (std::size_t at = text.find("://"); at != text.npos; at = text.find("://")) {
    shown += text.substr(0, at + 3);
    text.remove_prefix(at + 3);
    const std::string_view authority = text.substr(0, text.find_first_of("/ ,"));
    const std::size_t user_end = authority.rfind('@');
    if (user_end == text.npos || authority.find(':') > user_end) continue;
    shown += redaction_mark;
    text.remove_prefix(user_end);
  }
  return shown.append(text);
}

Redactor::Redactor(const Settings& settings) {
  const auto java = settings.raw("spark.redaction.regex");
  if (!java) return;
  const auto pattern = as_posix_pattern(*java);
  // Without the user's pattern there is no telling what it was meant to hide.
  hide_all_ = !pattern || regcomp(&own_pattern_.emplace(), pattern->c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0;
  if (hide_all_) own_pattern_.reset();
}

Redactor::~Redactor() {
  if (own_pattern_) regfree(&*own_pattern_);
}

bool Redactor::matches(std::string_view text) const {
  std::string lower = lower_case(text);
  for (const char* word :
       {"secret", "password", "token", "accesskey", "access.key", "access_key", "account.key", "encryption.key"}) {
    if (lower.find(word) != lower.npos) return true;
  }
  std::replace(lower.begin(), lower.end(), '\0', ' ');
  return hide_all_ || without_url_passwords(lower) != lower ||
         (own_pattern_ &&
          (lower.size() > max_matched_bytes || regexec(&*own_pattern_, lower.c_str(), 0, nullptr, 0) == 0));
}

std::string Redactor::value(std::string_view name, std::string_view value) const {
  return matches(name) || matches(value) ? redaction_mark : std::string(value);
}

Properties Redactor::properties(Properties properties) const {
  for (auto& [key, text] : properties) text = value(key, text);
  return properties;
}

Json Redactor::arguments(const Json& words) const {
  Json shown = Json::array();
  std::string option;  // the word before, if this one may be its value
  for (const Json& word : words) {
    const std::string text = word.is_string() ? word.get<std::string>() : to_text(word);
    shown.push_back(value(option, text));
    option = text.starts_with('-') && text.find('=') == text.npos ? text : "";
  }
  return shown;
}

void Redactor::hide_values(Json& map) const {
  for (const auto& entry : map.items()) {
    if (entry.value().is_string()) entry.value() = value(entry.key(), entry.value().get<std::string>());
  }
}

void Redactor::hide_within(Json& node) const {
  if (!node.is_structured()) return;
  if (field(node, {"value"}).is_string())
    node["value"] = value(text_field(node, {"name"}), text_field(node, {"value"}));
  for (const auto& entry : node.items()) {
    if ((entry.key() == "args" || entry.key() == "command") && entry.value().is_array()) {
      entry.value() = arguments(entry.value());
    } else if (entry.key() == "annotations") {
      hide_values(entry.value());
    } else {
      hide_within(entry.value());
    }
  }
}

Json Redactor::object(Json object) const {
  hide_within(object);
  const bool is_secret = text_field(object, {"kind"}) == "Secret";
  for (const char* part : {"data", "stringData", "binaryData"}) {
    if (!field(object, {part}).is_object()) continue;
    for (const auto& file : object[part].items()) {
      Json& content = file.value();
      if (is_secret || part != std::string_view("data") || !content.is_string()) {
        content = redaction_mark;
      } else if (file.key() == "spark.properties") {
        content = print_properties(properties(parse_properties(content.get<std::string>(), file.key())));
      } else {
        // A file goes as a whole: in XML and YAML, a secret is seldom on the line that names it.
        content = value(file.key(), content.get<std::string>());
      }
    }
  }
  return object;
}

}  // namespace relight::spark

#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <string_view>
#include <vector>

#include "relight/json.hpp"
#include "relight/submission.hpp"

// Hiding secrets where Spark's settings are not at hand. spark::Redactor says which values of a submission are secret.
namespace relight {

inline constexpr std::string_view redaction_mark = "*********(redacted)";
// Hiding a shorter value, such as "true", wherever it occurs would only garble the text.
inline constexpr std::size_t shortest_telling_secret = 6;

// Spark's default pattern, and a few more spellings.
inline bool looks_secret(std::string_view text) {
  constexpr std::array<std::string_view, 8> words{"secret",     "password",   "token",       "accesskey",
                                                  "access.key", "access_key", "account.key", "encryption.key"};
  std::string lower(text);
  std::transform(lower.begin(), lower.end(), lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return std::any_of(words.begin(), words.end(), [&](std::string_view word) { return lower.find(word) != lower.npos; });
}

inline std::string without_url_passwords(std::string_view text) {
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

// Of each NAME=VALUE whose name looks secret. A quota's "secrets=10" is a count.
inline std::string without_assigned_secrets(std::string_view text) {
  constexpr std::string_view stops = " \t\r\n\"'";
  std::string shown;
  for (std::size_t equals = text.find('='); equals != text.npos; equals = text.find('=')) {
    const std::string_view name = text.substr(0, equals).substr(text.find_last_of(stops, equals) + 1);
    shown += text.substr(0, equals + 1);
    text.remove_prefix(equals + 1);
    if (!looks_secret(name) || name.ends_with("secrets")) continue;
    const bool is_quoted = text.starts_with('"') || text.starts_with('\'');
    if (is_quoted) shown += text.front();
    const std::size_t end = std::min(text.size(), is_quoted ? text.find(text.front(), 1) : text.find_first_of(stops));
    shown += redaction_mark;
    text.remove_prefix(end);
  }
  return shown.append(text);
}

// Another program's message, less these values, as they are or escaped, and less whatever looks like a secret.
inline std::string without_secrets(std::string text, const std::vector<std::string>& secrets = {}) {
  std::vector<bool> hidden(text.size());
  const auto hide = [&](const std::string& form, std::size_t margin) {
    for (std::size_t at = text.find(form); at != text.npos; at = text.find(form, at + form.size()))
      std::fill_n(hidden.begin() + static_cast<std::ptrdiff_t>(at + margin), form.size() - 2 * margin, true);
  };
  for (const std::string& secret : secrets) {
    if (secret.empty() || secret.size() > text.size()) continue;
    const std::string quoted = to_text(secret);
    for (const std::string& form : {secret, quoted.substr(1, quoted.size() - 2)}) {
      if (secret.size() >= shortest_telling_secret) hide(form, 0);
      for (const char quote : {'"', '\''}) hide(quote + form + quote, 1);
    }
  }
  std::string shown;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!hidden[at]) shown += text[at];
    if (hidden[at] && (at == 0 || !hidden[at - 1])) shown += redaction_mark;
  }
  return without_assigned_secrets(without_url_passwords(shown));
}

// These only repeat a submission's names, which are never hidden.
inline bool is_generated_label(std::string_view key) {
  return key.starts_with("relight.dev/") || key == "spark-app-selector" || key == "spark-app-name" ||
         key == "spark-role" || key == "spark-version";
}

// The labels that someone chose for a pod.
inline Labels labels_for_history(const Json& pod, const std::vector<std::string>& secrets = {}) {
  Labels labels;
  for (const auto& label : field(pod, {"metadata", "labels"}).items()) {
    if (is_generated_label(label.key())) continue;
    const std::string value = text_field(label.value(), {});
    const bool is_secret =
        looks_secret(label.key()) || looks_secret(value) || std::count(secrets.begin(), secrets.end(), value) > 0;
    labels[label.key()] = is_secret ? redaction_mark : value;
  }
  return labels;
}

}  // namespace relight

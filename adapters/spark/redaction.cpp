#include "adapters/spark/redaction.hpp"

#include <set>

#include "adapters/base/crypto.hpp"
#include "adapters/base/text.hpp"
#include "adapters/spark/java_text.hpp"
#include "relight/error.hpp"

namespace relight::spark {
namespace {

constexpr std::size_t max_quoted_bytes = 64 << 10;

// Its value says where a secret is, or names the submission, and a message is of no use without that.
bool is_only_a_name(std::string_view key) {
  return key.ends_with("File") || key.ends_with(".file") || key.ends_with("Secrets") || key.ends_with(".name") ||
         key.find(".secrets.") != key.npos || key.find(".secretKeyRef.") != key.npos ||
         key == "spark.kubernetes.namespace" || key == "spark.redaction.regex" || key.starts_with("spark.relight.");
}

// The fields of Kubernetes objects whose keys a user chooses.
bool is_map_of_texts(std::string_view key) {
  return key == "annotations" || key == "labels" || key == "nodeSelector" || key == "selector" ||
         key == "volumeAttributes" || key == "options";
}

std::string_view text_of(const Json& value) { return text_field(value, {}); }

// A copy of `node`, with the mark in the place of these values of the original.
Json with_marks(const Json& node, const std::set<const Json*>& hidden) {
  if (hidden.contains(&node)) return redaction_mark;
  if (!node.is_structured()) return node;
  Json copy(node.type());
  for (const auto& entry : node.items())
    (node.is_array() ? copy.emplace_back() : copy[entry.key()]) = with_marks(entry.value(), hidden);
  return copy;
}

}  // namespace

Redactor::Redactor(const Settings& settings) : settings_(settings) {
  if (const auto java = settings.raw("spark.redaction.regex")) own_pattern_.emplace(*java);
  for (const auto& [key, text] : settings.values) {
    if (!is_only_a_name(key) && (is_named_secret(key, text) || matches(key))) named_secrets_.push_back(text);
  }
  hide_all_ = named_secrets_.size() > most_telling_secrets;
}

bool Redactor::matches(std::string_view text) const { return own_pattern_ && own_pattern_->may_match(text); }

bool Redactor::hides(std::string_view name, std::string_view value) const {
  return hide_all_ || is_secret(name, value) || matches(name) || matches(value) ||
         repeats_a_secret(value, named_secrets_);
}

std::string Redactor::value(std::string_view name, std::string_view value) const {
  return std::string(hides(name, value) ? redaction_mark : value);
}

bool Redactor::hides_file(std::string_view name, std::string_view text) const {
  return hides(name, text) || credential::names_a_credential(text);
}

Properties Redactor::properties(Properties properties) const {
  for (auto& [key, text] : properties) text = value(key, text);
  return properties;
}

void Redactor::find_in_arguments(const Json& words, const Found& found) const {
  std::string option;  // the word before, if this one may be its value
  for (const Json& word : words) {
    const std::string text = word.is_string() ? word.get<std::string>() : to_text(word);
    if (hides(option, text)) found(word);
    option = name_for_next_argument(text);
  }
}

void Redactor::find_within(const Json& node, const Found& found) const {
  if (node.is_array()) {
    for (const Json& element : node) find_within(element, found);
  }
  if (!node.is_object()) return;
  for (const auto& [name, value] : node.get_ref<const Json::object_t&>()) {
    const std::string_view key = name;
    if (!value.is_structured()) {
      if (key == "value" && value.is_string() && hides(text_field(node, {"name"}), text_of(value))) found(value);
    } else if ((key == "args" || key == "command") && value.is_array()) {
      find_in_arguments(value, found);
    } else if (is_map_of_texts(key) && value.is_object()) {
      for (const auto& pair : value.items()) {
        const bool is_a_name = key != "annotations" && is_generated_label(pair.key());
        if (pair.value().is_string() && !is_a_name && hides(pair.key(), text_of(pair.value()))) found(pair.value());
      }
    } else {
      find_within(value, found);
    }
  }
}

// Any file but spark.properties is hidden whole: in XML and YAML, a secret is seldom on the line that names it.
void Redactor::find_in_object(const Json& object, const Found& found) const {
  find_within(object, found);
  const bool is_a_secret = text_field(object, {"kind"}) == "Secret";
  for (const std::string_view part : {"data", "stringData", "binaryData"}) {
    for (const auto& file : field(object, {part}).items()) {
      const bool is_readable = !is_a_secret && part == "data" && file.value().is_string();
      if (is_readable && file.key() == "spark.properties") continue;
      const std::string_view text = text_of(file.value());
      if (!is_readable || hides_file(file.key(), text)) found(file.value());
    }
  }
}

Json Redactor::arguments(const Json& words) const {
  std::set<const Json*> hidden;
  find_in_arguments(words, [&](const Json& value) { hidden.insert(&value); });
  return with_marks(words, hidden);
}

Json Redactor::object(const Json& object) const {
  std::set<const Json*> hidden;
  find_in_object(object, [&](const Json& value) { hidden.insert(&value); });
  Json shown = with_marks(object, hidden);
  if (const Json& file = field(object, {"data", "spark.properties"}); file.is_string() && !hidden.contains(&file)) {
    shown["data"]["spark.properties"] =
        print_properties(properties(parse_properties(file.get<std::string>(), "spark.properties")));
  }
  return shown;
}

void Redactor::hiding_in_refusal(const std::function<void()>& action) const {
  try {
    action();
  } catch (const BadInput& refusal) {
    throw BadInput(message(refusal.what()));
  }
}

std::vector<std::string> Redactor::secrets_of(const Plan& plan, const Json& arguments) const {
  std::set<std::string> secrets;
  for (const auto& [key, text] : settings_.values) {
    // Relight's own credentials are in no object, and must not reach the journal.
    const bool is_sent = !key.starts_with("spark.kubernetes.authenticate.submission.");
    if (is_sent && !is_only_a_name(key) && hides(key, text)) secrets.insert(text);
  }
  const auto add = [&](const Json& value) { secrets.emplace(text_of(value)); };
  find_in_arguments(arguments, add);
  for (const Resource* resource : plan.in_order()) {
    find_in_object(resource->body, add);
    if (resource->kind() != "Secret") continue;
    for (const Json& encoded : field(resource->body, {"data"})) {
      const std::string bytes = base64_decode(text_of(encoded)).value_or("");
      if (is_utf8(bytes)) secrets.emplace(trim(bytes));
    }
  }
  // Each request carries the list, and no message quotes a whole file.
  std::erase_if(secrets, [](const std::string& secret) { return secret.empty() || secret.size() > max_quoted_bytes; });
  return {secrets.begin(), secrets.end()};
}

}  // namespace relight::spark

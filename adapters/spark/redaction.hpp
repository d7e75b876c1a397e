#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/spark/redaction_pattern.hpp"
#include "adapters/spark/settings.hpp"
#include "relight/plan.hpp"
#include "relight/redaction.hpp"

namespace relight::spark {

// Hides credentials, and what spark.redaction.regex matches. The value of a secret setting is hidden under any other
// name too.
class Redactor {
 public:
  // The settings must outlive it.
  explicit Redactor(const Settings& settings);

  // The value, unless it or its name looks secret.
  std::string value(std::string_view name, std::string_view value) const;
  // Whether a text file may hold a credential.
  bool hides_file(std::string_view name, std::string_view text) const;
  Properties properties(Properties properties) const;
  Json arguments(const Json& words) const;
  Json object(const Json& object) const;
  // The text, without the values of settings whose names are secret.
  std::string message(const std::string& text) const { return without_secrets(text, named_secrets_); }
  // Runs `action`. A BadInput from it is thrown again as such a message.
  void hiding_in_refusal(const std::function<void()>& action) const;
  // What no message about a plan may quote.
  std::vector<std::string> secrets_of(const Plan& plan, const Json& arguments) const;

 private:
  using Found = std::function<void(const Json& value)>;

  bool matches(std::string_view text) const;
  bool hides(std::string_view name, std::string_view value) const;
  void find_in_arguments(const Json& words, const Found& found) const;
  void find_within(const Json& node, const Found& found) const;
  void find_in_object(const Json& object, const Found& found) const;

  const Settings& settings_;
  std::vector<std::string> named_secrets_;
  std::optional<RedactionPattern> own_pattern_;
  bool hide_all_ = false;
};

}  // namespace relight::spark

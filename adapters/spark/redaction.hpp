#pragma once

#include <regex.h>

#include <optional>
#include <string>
#include <string_view>

#include "adapters/spark/settings.hpp"
#include "relight/json.hpp"

namespace relight::spark {

// For text that has to stay readable, such as a log.
std::string without_url_passwords(std::string_view text);

// Hides what Spark's default pattern or spark.redaction.regex matches, and URLs that hold a password.
class Redactor {
 public:
  explicit Redactor(const Settings& settings);
  Redactor(const Redactor&) = delete;
  Redactor& operator=(const Redactor&) = delete;
  ~Redactor();

  // The value, unless it or its name looks secret.
  std::string value(std::string_view name, std::string_view value) const;
  Properties properties(Properties properties) const;
  Json arguments(const Json& words) const;
  Json object(Json object) const;

 private:
  bool matches(std::string_view text) const;
  void hide_values(Json& map) const;
  void hide_within(Json& node) const;

  std::optional<regex_t> own_pattern_;
  bool hide_all_ = false;
};

}  // namespace relight::spark

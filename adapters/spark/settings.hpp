#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "adapters/base/environment.hpp"
#include "adapters/spark/properties.hpp"

namespace relight::spark {

// Spark's configuration, read the way Spark reads it. A value of the wrong type throws BadInput.
struct Settings {
  Properties values;
  Environment environment;

  // As it was written.
  std::optional<std::string> raw(std::string_view key) const;
  Properties with_prefix(std::string_view prefix) const;

  // With ${spark.x} and ${env:X} filled in, as for every setting that Spark declares.
  std::optional<std::string> text(std::string_view key) const;
  std::optional<std::string> one_of(std::string_view key, std::initializer_list<std::string_view> choices) const;
  std::optional<bool> flag(std::string_view key) const;
  std::optional<std::int32_t> integer(std::string_view key) const;
  std::optional<double> factor(std::string_view key) const;
  std::optional<std::int64_t> mebibytes(std::string_view key) const;
};

// Throws: `key` is "`value`", but must be `expected`.
[[noreturn]] void refuse_value(std::string_view key, std::string_view value, std::string_view expected);

}  // namespace relight::spark

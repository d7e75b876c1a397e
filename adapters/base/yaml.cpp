#include "adapters/base/yaml.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include "adapters/base/files.hpp"
#include "relight/error.hpp"

namespace relight {
namespace {

// Aliases are expanded here, so this is where their growth, and an alias that contains itself, are stopped.
class YamlConverter {
 public:
  explicit YamlConverter(const ScalarRule& rule) : rule_(rule) {}

  Json convert(const YAML::Node& node, int depth) {
    if (depth > max_yaml_depth) refuse(node, fmt::format("nesting is over the limit of {} levels", max_yaml_depth));
    if (++values_ > max_yaml_values) refuse(node, fmt::format("it is over the limit of {} values", max_yaml_values));
    if (node.IsScalar()) return rule_ && node.Tag() == "?" ? rule_(text_of(node)) : Json(text_of(node));
    Json value;
    if (node.IsSequence()) {
      value = Json::array();
      for (const auto& item : node) value.push_back(convert(item, depth + 1));
    } else if (node.IsMap()) {
      value = Json::object();
      for (const auto& entry : node) {
        if (!entry.first.IsScalar()) refuse(entry.first, "a key is not text");
        if (value.contains(entry.first.Scalar())) refuse(entry.first, entry.first.Scalar() + " is given twice");
        value[text_of(entry.first)] = convert(entry.second, depth + 1);
      }
    }
    return value;
  }

 private:
  const std::string& text_of(const YAML::Node& scalar) {
    bytes_ += scalar.Scalar().size();
    if (bytes_ > max_file_bytes)
      refuse(scalar, fmt::format("it expands past the limit of {} MiB", max_file_bytes >> 20));
    return scalar.Scalar();
  }

  [[noreturn]] static void refuse(const YAML::Node& node, const std::string& cause) {
    throw YAML::Exception(node.Mark(), cause);
  }

  const ScalarRule& rule_;
  int values_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

Json yaml_to_json(const std::string& text, std::string_view source, const ScalarRule& rule) {
  try {
    return YamlConverter(rule).convert(YAML::Load(text), 0);
  } catch (const YAML::Exception& error) {
    throw BadInput(fmt::format("{}, line {}: {}", source, error.mark.line + 1, error.msg));
  }
}

}  // namespace relight

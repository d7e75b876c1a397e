#pragma once

#include <nlohmann/json.hpp>

#include <initializer_list>
#include <string>
#include <string_view>

namespace relight {

using Json = nlohmann::json;

// The value at a path of keys, or null. Kubernetes omits empty fields, so absence is ordinary.
inline const Json& field(const Json& root, std::initializer_list<std::string_view> path) {
  static const Json absent;
  const Json* value = &root;
  for (const std::string_view key : path) {
    const auto* members = value->get_ptr<const Json::object_t*>();
    if (!members) return absent;
    const auto found = members->find(key);
    if (found == members->end()) return absent;
    value = &found->second;
  }
  return *value;
}

// The string at a path of keys, or "". Like `field`, it refers into `root`.
inline const std::string& text_field(const Json& root, std::initializer_list<std::string_view> path) {
  static const std::string absent;
  const Json& value = field(root, path);
  return value.is_string() ? value.get_ref<const std::string&>() : absent;
}

// Unlike a bare dump(), this does not throw on invalid UTF-8.
inline std::string to_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace relight

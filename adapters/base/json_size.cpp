#include "adapters/base/json_size.hpp"

#include <algorithm>

namespace relight {

namespace {

// Calls `visit` with each byte outside the strings, and the depth after it, until that returns false. Returns how many
// bytes were passed by then.
template <class Visit>
std::size_t walk_structure(std::string_view text, Visit visit) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (byte == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
      continue;
    }
    if (byte == '{' || byte == '[') ++depth;
    if (byte == '}' || byte == ']') --depth;
    if (!visit(byte, depth)) return at + 1;
  }
  return std::string_view::npos;
}

}  // namespace

JsonSize measure_json(std::string_view text) {
  JsonSize size;
  walk_structure(text, [&](char byte, int depth) {
    size.depth = std::max(size.depth, depth);
    if (byte == '{' || byte == '[' || byte == ',') ++size.values;
    return true;
  });
  return size;
}

std::size_t measure_first_container(std::string_view text) {
  return walk_structure(text, [](char /*byte*/, int depth) { return depth > 0; });
}

}  // namespace relight

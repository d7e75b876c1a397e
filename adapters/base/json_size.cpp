#include "adapters/base/json_size.hpp"

#include <algorithm>

namespace relight {

JsonSize measure_json(std::string_view text) {
  JsonSize size;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (byte == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    }
    if (byte == '{' || byte == '[') size.depth = std::max(size.depth, ++depth);
    if (byte == '}' || byte == ']') --depth;
    if (byte == '{' || byte == '[' || byte == ',') ++size.values;
  }
  return size;
}

}  // namespace relight

#include "adapters/base/json_size.hpp"

#include <algorithm>

namespace relight {

JsonSize measure_json(std::string_view text) {
  JsonSize size;
  int depth = 0;
  bool quoted = false;
  for (const char *at = text.data(), *end = at + text.size(); at < end; ++at) {
    if (*at == '"') quoted = !quoted;
    if (quoted) {
      if (*at == '\\' && at + 1 < end) ++at;
      continue;
    }
    const bool opens = *at == '{' || *at == '[';
    if (opens) size.depth = std::max(size.depth, ++depth);
    if (opens || *at == ',') ++size.values;
    if (*at == '}' || *at == ']') --depth;
  }
  return size;
}

}  // namespace relight

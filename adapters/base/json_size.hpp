#pragma once

#include <cstddef>
#include <string_view>

namespace relight {

struct JsonSize {
  int depth = 0;
  std::size_t values = 1;  // an empty array or object counts twice
};

// For checking limits before parsing. The parser's own callback would do, but is quadratic on long lists.
JsonSize measure_json(std::string_view text);

}  // namespace relight

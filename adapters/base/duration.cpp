#include "adapters/base/duration.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstdint>
#include <map>
#include <utility>

#include "adapters/base/text.hpp"
#include "relight/error.hpp"

namespace relight {

Millis parse_duration(std::string_view text, std::string_view what) {
  using namespace std::chrono_literals;
  constexpr Millis longest = std::chrono::days(36500);
  static const std::map<std::string_view, Millis> units{{"ms", 1ms},   {"s", 1s}, {"m", 1min},
                                                        {"min", 1min}, {"h", 1h}, {"d", 24h}};
  std::string_view rest = trim(text);
  if (rest == "0") return 0ms;
  Millis total{0};
  do {
    std::uint64_t count = 0;
    const auto number = std::from_chars(rest.begin(), rest.end(), count);
    rest.remove_prefix(number.ptr - rest.begin());
    const auto unit = units.find(rest.substr(0, rest.find_first_of("0123456789")));
    if (number.ec == std::errc::invalid_argument || unit == units.end()) {
      throw BadInput(fmt::format("{}: \"{}\" is not a duration such as 90s, 10m or 2h", what, abridged(text)));
    }
    if (number.ec != std::errc() || std::cmp_greater(count, (longest - total) / unit->second)) {
      throw BadInput(fmt::format("{}: \"{}\" is over the limit of 100 years", what, abridged(text)));
    }
    total += static_cast<Millis::rep>(count) * unit->second;
    rest.remove_prefix(unit->first.size());
  } while (!rest.empty());
  return total;
}

}  // namespace relight

#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace relight::spark {

using Properties = std::map<std::string, std::string, std::less<>>;

// The format of java.util.Properties, in UTF-8. Throws BadInput that starts with `source`.
Properties parse_properties(std::string_view text, std::string_view source);
std::string print_properties(const Properties& properties);

}  // namespace relight::spark

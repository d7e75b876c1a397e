#pragma once

#include <string_view>

// Messages for the operator, on standard error. Control characters in them are shown, not obeyed.
namespace relight::log {

void info(std::string_view message);
void warning(std::string_view message);

}  // namespace relight::log

#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>

// Messages for the operator, on standard error. Control characters in them are shown, not obeyed.
namespace relight::log {

// A command's lines are bare. A daemon's have a time and a level, as text or as one JSON object each.
enum class Format { command, text, json };
enum class Level { info, warning, error };
using Fields = std::initializer_list<std::pair<std::string_view, std::string_view>>;

// Call it before any other thread logs.
void use_format(Format format);

// Empty fields are left out.
void write(Level level, std::string_view message, Fields fields = {});
void info(std::string_view message);
void warning(std::string_view message);

}  // namespace relight::log

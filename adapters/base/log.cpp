#include "adapters/base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>

#include "adapters/base/text.hpp"
#include "relight/json.hpp"

namespace relight::log {
namespace {

constexpr std::array log_patterns{"%n: %v", "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
                                  R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})"};
constexpr std::array log_levels{spdlog::level::info, spdlog::level::warn, spdlog::level::err};

Format log_format = Format::command;

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("relight", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern(log_patterns.front());
    return made;
  }();
  return instance;
}

}  // namespace

void use_format(Format format) {
  log_format = format;
  logger().set_pattern(log_patterns.at(static_cast<std::size_t>(format)), spdlog::pattern_time_type::utc);
}

void write(Level level, std::string_view message, Fields fields) {
  const bool as_json = log_format == Format::json;
  std::string line = as_json ? to_text(message) : std::string(message);
  if (log_format == Format::command && level == Level::warning) line.insert(0, "warning: ");
  for (const auto& [name, value] : fields) {
    if (value.empty()) continue;
    line += as_json ? fmt::format(",\"{}\":{}", name, to_text(value)) : fmt::format(" {}={}", name, to_text(value));
  }
  logger().log(log_levels.at(static_cast<std::size_t>(level)), "{}", as_json ? line : printable(line));
}

void info(std::string_view message) { write(Level::info, message); }
void warning(std::string_view message) { write(Level::warning, message); }

}  // namespace relight::log

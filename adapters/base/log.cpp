#include "adapters/base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "adapters/base/text.hpp"

namespace relight::log {
namespace {

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("relight", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%n: %v");
    return made;
  }();
  return instance;
}

}  // namespace

void info(std::string_view message) { logger().info("{}", printable(message)); }
void warning(std::string_view message) { logger().warn("warning: {}", printable(message)); }

}  // namespace relight::log

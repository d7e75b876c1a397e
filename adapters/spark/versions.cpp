#include "adapters/spark/versions.hpp"

#include <fmt/format.h>

#include <array>

#include "adapters/spark/java_text.hpp"

namespace relight::spark {
namespace {

// What a bare line such as "4.0" stands for.
constexpr std::array<std::string_view, 5> known_releases{"3.5.5", "4.0.1", "4.1.2", "4.2.0", "4.3.0"};
constexpr std::string_view newest_tested_release = "4.1.2";

std::optional<Version> parse_version(std::string_view text) {
  const std::vector<std::string> parts = split(text, '.');
  if (parts.size() < 2) return std::nullopt;
  const auto major = parse_integer(parts[0]);
  const auto minor = parse_integer(parts[1]);
  if (major < 1 || major > 99 || minor < 0 || minor > 99) return std::nullopt;
  return Version{std::string(text), *major >= 4 ? "2.13" : "2.12", static_cast<Line>(*major * 100 + *minor)};
}

Version asked_version(const std::string& text, const std::optional<Version>& installed) {
  const auto version = parse_version(text);
  if (!version) refuse_value("spark.relight.sparkVersion", text, "a version such as 4.1.2");
  if (installed && (installed->spark == text || installed->spark.starts_with(text + "."))) return *installed;
  for (const std::string_view release : known_releases) {
    if (release.starts_with(text + ".")) return *parse_version(release);
  }
  return *version;
}

}  // namespace

// Read off a name such as spark-core_2.13-4.1.2.jar.
std::optional<Version> installed_version(const Host& host) {
  const auto home = host.environment.get("SPARK_HOME");
  if (!home) return std::nullopt;
  constexpr std::string_view stem = "spark-core_";
  for (const Host::File& file : host.list(host.working_directory / *home / "jars", stem)) {
    if (!file.name.ends_with(".jar")) continue;
    const std::string versions = std::filesystem::path(file.name.substr(stem.size())).stem();
    const std::size_t dash = versions.find('-');
    if (auto version = parse_version(versions.substr(dash + 1))) {
      version->scala = versions.substr(0, dash);
      return version;
    }
  }
  return std::nullopt;
}

Version choose_version(const Settings& settings, const Host& host, std::vector<std::string>& warnings) {
  const auto installed = installed_version(host);
  const auto asked = settings.text("spark.relight.sparkVersion");
  Version version =
      asked ? asked_version(*asked, installed) : installed.value_or(*parse_version(newest_tested_release));
  if (version.line > parse_version(known_releases.back())->line) {
    warnings.push_back(fmt::format("Spark {} is newer than Relight knows; the native renderer treats it as {}",
                                   version.spark, known_releases.back()));
  }
  return version;
}

}  // namespace relight::spark

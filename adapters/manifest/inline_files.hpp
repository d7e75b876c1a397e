#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "adapters/manifest/translation.hpp"
#include "adapters/spark/application.hpp"

namespace relight::manifest {

std::string template_key(const std::string& role);
// The same on every machine, since settings are digested.
std::string template_path(const std::string& role);

// A manifest's templates and conf directory, as the files that spark-submit expects.
class InlineFiles {
 public:
  explicit InlineFiles(const Translation& translation);

  // A machine that has these files, and none of the real one's Spark or Hadoop configuration, so that a manifest gives
  // the same pods wherever it is applied. It refers to this object.
  spark::Host seen_from(const spark::Host& real) const;
  // Puts the files in a private folder, which lasts as long as the result, and points real Spark's words at them.
  std::shared_ptr<void> write_for_spark(spark::Application& application) const;

 private:
  std::map<std::filesystem::path, std::string> files_;
};

}  // namespace relight::manifest

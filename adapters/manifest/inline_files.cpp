#include "adapters/manifest/inline_files.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "adapters/spark/inputs.hpp"
#include "relight/error.hpp"

namespace relight::manifest {
namespace {

constexpr const char* inline_root = "/relight-manifest";
constexpr const char* inline_conf_dir = "/relight-manifest/conf";

// The rest stays, for ${env:NAME} and for what real Spark needs to start.
Environment without_spark_configuration(Environment environment) {
  for (const char* name :
       {"MASTER", "DEPLOY_MODE", "SPARK_REMOTE", "SPARK_DRIVER_MEMORY", "SPARK_EXECUTOR_MEMORY", "SPARK_EXECUTOR_CORES",
        "SPARK_LOCAL_DIRS", "PYSPARK_PYTHON", "PYSPARK_DRIVER_PYTHON", "HADOOP_CONF_DIR", "YARN_CONF_DIR",
        "HADOOP_TOKEN_FILE_LOCATION", "HADOOP_USER_NAME", "HADOOP_PROXY_USER", "SPARK_USER"}) {
    environment.variables.erase(name);
  }
  std::erase_if(environment.variables,
                [](const auto& variable) { return variable.second.find("-Dspark.") != std::string::npos; });
  environment.variables["SPARK_CONF_DIR"] = inline_conf_dir;
  environment.variables["HADOOP_USER_NAME"] = "spark";  // unlike SPARK_USER, it gives way to a proxy user
  return environment;
}

std::shared_ptr<std::filesystem::path> make_private_folder() {
  std::error_code error;
  std::string name = std::filesystem::temp_directory_path(error) / "relight-XXXXXX";
  if (error || !mkdtemp(name.data())) {
    throw BadInput(
        fmt::format("cannot make a temporary folder for Spark: {}", error ? error.message() : std::strerror(errno)));
  }
  return {new std::filesystem::path(name), [](const std::filesystem::path* folder) {
            std::error_code ignored;
            std::filesystem::remove_all(*folder, ignored);
            delete folder;
          }};
}

}  // namespace

std::string template_key(const std::string& role) { return fmt::format("spark.kubernetes.{}.podTemplateFile", role); }
std::string template_path(const std::string& role) { return fmt::format("{}/{}.json", inline_root, role); }

InlineFiles::InlineFiles(const Translation& translation) {
  for (const auto& [role, pod] : translation.templates) files_[template_path(role)] = to_text(pod);
  for (const auto& [name, content] : translation.conf_files)
    files_[std::filesystem::path(inline_conf_dir) / name] = content;
}

spark::Host InlineFiles::seen_from(const spark::Host& real) const {
  spark::Host host = real;
  host.environment = without_spark_configuration(real.environment);
  host.read = [this, read = real.read](const std::filesystem::path& path, std::string_view what) {
    return files_.contains(path) ? files_.at(path) : read(path, what);
  };
  host.list = [this, list = real.list](const std::filesystem::path& folder, std::string_view prefix) {
    if (folder != inline_conf_dir) return list(folder, prefix);
    std::vector<spark::Host::File> found;
    for (const auto& [path, content] : files_) {
      if (path.parent_path() == folder && path.filename().native().starts_with(prefix))
        found.push_back({path.filename(), content.size()});
    }
    return found;
  };
  return host;
}

std::shared_ptr<void> InlineFiles::write_for_spark(spark::Application& application) const {
  auto folder = make_private_folder();
  const auto on_disk = [&](const std::filesystem::path& path) {
    return *folder / path.lexically_relative(inline_root);
  };
  std::error_code shows_on_writing;
  std::filesystem::create_directory(on_disk(inline_conf_dir), shows_on_writing);
  for (const auto& [path, content] : files_) {
    if (!(std::ofstream(on_disk(path)) << content << std::flush))
      throw BadInput(fmt::format("cannot write {}: {}", on_disk(path).string(), std::strerror(errno)));
  }
  spark::Inputs inputs = *application.inputs;
  inputs.settings.environment.variables["SPARK_CONF_DIR"] = on_disk(inline_conf_dir);
  for (const char* role : {"driver", "executor"}) {
    if (!files_.contains(template_path(role))) continue;
    inputs.spark_options.insert(inputs.spark_options.end(),
                                {"--conf", template_key(role) + "=" + on_disk(template_path(role)).string()});
  }
  application.inputs = std::make_shared<const spark::Inputs>(std::move(inputs));
  return folder;
}

}  // namespace relight::manifest

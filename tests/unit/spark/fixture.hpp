#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "adapters/spark/properties.hpp"
#include "adapters/spark/render.hpp"
#include "tests/unit/support/bad_input.hpp"

namespace relight::spark {

using Words = std::vector<std::string>;

// A submission on a machine whose files are a map.
class Submitting : public testing::Test {
 protected:
  Host host() const {
    Host made{.environment = {variables}, .login = "ada", .working_directory = "/work"};
    made.exists = [this](const std::filesystem::path& path) { return files.contains(path.string()); };
    made.read = [this](const std::filesystem::path& path, std::string_view what) {
      if (!files.contains(path.string())) throw BadInput("cannot read " + std::string(what) + " " + path.string());
      return files.at(path.string());
    };
    made.list = [this](const std::filesystem::path& folder, std::string_view prefix) {
      std::vector<Host::File> found;
      for (const auto& [name, content] : files) {
        const std::filesystem::path path = name;
        if (path.parent_path() == folder && path.filename().native().starts_with(prefix))
          found.push_back({path.filename(), content.size()});
      }
      return found;
    };
    return made;
  }

  // A word that starts with "spark." is a --conf, and so is one with "K.", which stands for "spark.kubernetes.".
  Application resolved(const Words& extra = {}) const {
    Words words{"--master",
                "k8s://api.test:6443",
                "--deploy-mode",
                "cluster",
                "--name",
                "Pi",
                "-c",
                "spark.kubernetes.container.image=spark:4"};
    for (const std::string& word : extra) {
      if (word.starts_with("spark.") || word.starts_with("K.")) words.emplace_back("--conf");
      words.push_back(word.starts_with("K.") ? "spark.kubernetes." + word.substr(2) : word);
    }
    words.insert(words.end(), operands.begin(), operands.end());
    return resolve(parse_arguments(words), host());
  }

  Plan planned(const Words& extra = {}, const ConfMapKeys& keys = {}) const {
    return render(resolved(extra), names, Instant(Millis(1700000000000)), keys);
  }

  Json driver(const Words& extra = {}) const { return planned(extra).pod.body["spec"]["containers"].back(); }

  auto resolving(const Words& extra = {}) const {
    return [this, extra] { resolved(extra); };
  }

  static Properties properties_in(const Plan& plan) {
    return parse_properties(text_field(plan.latch.body, {"data", "spark.properties"}), "spark.properties");
  }

  void install_spark(const std::string& jar = "spark-core_2.13-4.1.2.jar") {
    variables["SPARK_HOME"] = "/spark";
    files["/spark/bin/spark-class"] = files["/spark/jars/" + jar] = "";
  }

  Properties files;
  Properties variables;
  Words operands{"--class", "org.Pi", "local:///pi.jar", "10"};
  StartNames names{"0123456789abcdef", "spark-00112233445566778899aabbccddeeff"};
};

}  // namespace relight::spark

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "adapters/spark/settings.hpp"
#include "adapters/spark/versions.hpp"
#include "relight/json.hpp"

namespace relight::spark {

enum class Language { java, python, r };

struct LocalFile {
  std::string name;
  std::string bytes;
  bool is_secret = false;
};

// See local_files.hpp.
struct LocalFiles {
  std::vector<LocalFile> files;
  std::map<std::string, std::vector<std::string>> uris;  // in the driver's pod, by the entry that they stand for
};

inline std::string local_files_folder(bool is_secret) {
  return is_secret ? "/mnt/relight/files" : "/mnt/relight/scripts";
}

// The contents of the client's files that go into the objects. Each map is by file name.
struct ClientFiles {
  Json driver_template;  // null if there is none
  std::optional<std::string> executor_template;
  Properties conf_dir;
  std::optional<Properties> hadoop_conf_dir;
  Properties krb5_conf;
  Properties credentials;  // in base64, by the last word of their setting
  Json pod_group_template;
  LocalFiles local;
};

// All that a plan is rendered from.
struct Inputs {
  Version version;
  Settings settings;  // as Spark's pod builder gets them
  Language language = Language::java;
  std::string main_resource;
  std::string main_class;
  std::vector<std::string> arguments;
  std::optional<std::string> proxy_user;
  std::string user;
  ClientFiles files;
  bool driver_finds_dependencies = false;

  // The same submission for the real spark-submit, cut where more options may be added.
  std::vector<std::string> spark_options, spark_operands;
};

}  // namespace relight::spark

#pragma once

#include <string>
#include <vector>

#include "relight/json.hpp"

namespace relight::api {

// A submit that is accepted, unless `options` spoil it.
inline Json sample_body(const std::vector<std::string>& options = {}) {
  std::vector<std::string> words{"--master=k8s://https://cluster.test", "--deploy-mode=cluster", "--class=Pi",
                                 "--conf=spark.kubernetes.container.image=spark:4"};
  words.insert(words.end(), options.begin(), options.end());
  words.emplace_back("local:///opt/pi.jar");
  return {{"submission_id", "a"}, {"spark_submit_args", words}};
}

}  // namespace relight::api

#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "adapters/kube/connection.hpp"
#include "adapters/loop/child.hpp"
#include "relight/error.hpp"

namespace relight::kube {

using SharedCredentials = std::shared_ptr<const Credentials>;

// Keeps a user's credentials current: files are read again each minute, and an exec plugin's answer is kept until it
// expires. The User must outlive it.
class CredentialSource {
 public:
  CredentialSource(Loop& loop, const User& user);

  // Null when the exec plugin has to run first: see fetch().
  SharedCredentials current();
  // All who ask while the plugin runs share its answer.
  [[nodiscard]] Subscription fetch(Callback<SharedCredentials> callback);
  // The server refused these. Returns whether others can be had.
  bool reject(const SharedCredentials& refused);

 private:
  void reread_files();
  Result<SharedCredentials> accept_answer(const ChildResult& result);

  Loop& loop_;
  const User& user_;
  SharedCredentials current_;
  Millis read_at_;
  Instant expires_ = Instant::max();
  Subscription plugin_;
  std::vector<std::weak_ptr<Callback<SharedCredentials>>> waiting_;
};

}  // namespace relight::kube

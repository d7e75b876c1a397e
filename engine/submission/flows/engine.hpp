#pragma once

#include <functional>
#include <string>

#include "engine/submission/flows/active_submissions.hpp"

namespace relight {

// What submitting, cancelling, waiting and recovering share.
struct Engine : Runtime {
  using Runtime::Runtime;

  ActiveSubmissions active{*this};
  QuotaQueue quota_queue;
  // Set by the daemon, whose informers know when no pod has an id's label, and so save looking for one.
  std::function<bool(const std::string& id_label)> is_surely_absent;
};

}  // namespace relight

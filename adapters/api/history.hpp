#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "adapters/http/server.hpp"
#include "relight/history.hpp"
#include "relight/journal.hpp"

namespace relight::api {

// store::Audit, which this folder may not include, kept to the daemon's cluster. Its calls block.
class History {
 public:
  virtual ~History() = default;
  virtual std::vector<Submission> find(Query query) = 0;
  virtual std::vector<Submission> page(HistoryFilter filter, int limit, std::optional<std::int64_t> before_row) = 0;
  virtual std::vector<Tally> summarize(HistoryFilter filter, Grouping grouping) = 0;
  virtual std::vector<Concern> concerns(HistoryFilter filter, Instant now, int limit) = 0;
  virtual Story story(const Submission& record, Instant now) = 0;
};

// A request that has been checked. It is answered, and its JSON written, off the loop.
using Question = std::function<http::Response(History&)>;

}  // namespace relight::api

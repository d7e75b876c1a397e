#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "adapters/api/backend.hpp"
#include "adapters/api/reviews.hpp"

// Where a caller may do what, and history as that lets it be seen.
namespace relight::api {

namespace permission {
inline Permission to_read() { return {"list", "pods"}; }
inline Permission to_see_logs() { return {"get", "pods/log"}; }
inline Permission to_cancel() { return {"delete", "pods"}; }
// `collection` is where an object of a plan is POSTed.
Permission to_create_in(const std::string& collection);
}  // namespace permission

// Where a caller has one permission.
struct Grant {
  bool is_everywhere = true;
  std::set<std::string> namespaces;

  bool covers(const std::string& ns) const { return is_everywhere || namespaces.contains(ns); }
};

// One for each permission, among these namespaces. With none they are those of the journal, unless the caller has the
// permission in the whole cluster.
void find_grants(Reviews& reviews, Backend& backend, const Subject& subject, const std::vector<Permission>& permissions,
                 const std::vector<std::string>& namespaces, Callback<std::vector<Grant>> done);

// Those of `namespaces` that either grant covers. As in a Query none means all, so it is never empty otherwise.
std::vector<std::string> covered_by(const Grant& one, const Grant& other, const std::vector<std::string>& namespaces);

// An exception is quoted from the log.
Submission as_seen_with(const Grant& logs, Submission record);
// It has the history of these namespaces alone, whatever it is asked.
std::unique_ptr<HistoryReader> as_seen_with(Grant logs, std::vector<std::string> namespaces, HistoryReader& history);

}  // namespace relight::api

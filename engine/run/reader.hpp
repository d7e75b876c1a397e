#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "relight/cluster.hpp"
#include "relight/error.hpp"

namespace relight {

// Reads from the cluster that belong to no submission yet, with the same retries as those that do.
class Reader {
 public:
  enum class Retries { yes, no };
  using OnReply = std::function<void(Reply)>;

  Reader(Cluster& cluster, Clock& clock, Retries retries = Retries::yes)
      : cluster_(cluster), clock_(clock), retries_(retries) {}

  void get(std::string path, OnReply done);

  struct Listing {
    std::string collection;
    std::string label_selector;  // escaped
    bool metadata_only = false;
    // If the list has to begin again, an object can come twice.
    std::function<void(const Json&)> on_item;
  };
  // `done` gets the last page's reply, which is a failure unless the list is whole.
  void list(Listing listing, OnReply done);

 private:
  void try_get(Request request, int failures, Millis began, OnReply done);
  void list_from(const std::string& token, int restarts, const Listing& listing, const OnReply& done);

  Cluster& cluster_;
  Clock& clock_;
  Retries retries_;
  std::uint64_t last_pause_ = 0;
  std::map<std::uint64_t, Subscription> pauses_;
};

}  // namespace relight

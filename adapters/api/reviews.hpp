#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "relight/cluster.hpp"
#include "relight/error.hpp"

namespace relight::api {

// A caller, as a SubjectAccessReview names one: `user`, `groups`, and perhaps `uid` and `extra`.
using Subject = std::shared_ptr<const Json>;

struct Permission {
  std::string verb;
  std::string resource;  // "pods", "pods/log", or a path such as "/metrics"
  std::string group;
};

// Asks the API server who a caller is and what it may do. An answer is kept briefly. A failure is an overload, and is
// not kept. A kept answer calls back at once.
class Reviews {
 public:
  Reviews(Cluster& cluster, Clock& clock) : cluster_(cluster), clock_(clock) {}

  // Null for a token that Kubernetes does not know.
  void identify(const std::string& token, const Callback<Subject>& done);
  // With no namespace, in all of them. A survey asks the same about many.
  void allows(const Subject& subject, const Permission& permission, const std::string& ns, bool is_survey,
              const Callback<bool>& done);

 private:
  using Status = std::shared_ptr<const Json>;

  struct Question {
    std::string digest;
    Request request;
    Millis asked_at;
  };

  // Each kind has its own, so that strangers' tokens crowd out no caller who is known, nor a survey a submit.
  struct Lane {
    std::deque<Question> unsent;
    int in_flight = 0;
    std::unordered_map<std::string, std::vector<Callback<Status>>> waiting;  // by the question's digest
    std::unordered_map<std::string, Status> answers;                         // likewise
    std::deque<std::pair<Millis, std::string>> expiries;
  };

  void ask(Lane& lane, Request request, Callback<Status> done);
  void send_more(Lane& lane);
  void answer(Lane& lane, const std::string& digest, const Result<Status>& status);

  Cluster& cluster_;
  Clock& clock_;
  Lane tokens_, permissions_, surveys_;
};

}  // namespace relight::api

#pragma once

#include <cstddef>

#include "adapters/app/session.hpp"
#include "adapters/spark/render.hpp"
#include "engine/submission/flows/submitter.hpp"

namespace relight::app {

// Who asks for a submission, and how.
struct Requester {
  std::string origin;  // "cli", "manifest" or "api"
  std::string actor = actor_name();
  std::optional<std::string> id;       // for a job that has none; by default a random one
  spark::ConfMapKeys applied_with_it;  // ConfigMaps that the same command applies, which are therefore not read
  bool strict = false;                 // a conf file that the driver would not read is refused
};

// The request renders natively or with real Spark, as the application needs. It must not outlive the session.
SubmitRequest submit_request(Session& session, spark::Application application, Requester requester);

// The first attempt's objects, on the route that they would take with every permission. Throws Failure.
Plan preview_plan(Session& session, const SubmitRequest& request);

std::vector<std::string> config_map_keys(const Json& config_map);

// Shows the submissions of one command as they go.
struct SubmitObserver {
  // Called for each, in order, before any begins.
  std::function<Progress(const std::string& title, bool waits)> on_added;
  std::function<void(std::size_t position, const Result<Submitted>&)> on_ended;
};

using TitledRequests = std::vector<std::pair<std::string, SubmitRequest>>;
// Begins each once the one before is queued, is released or has failed, and returns when all have ended.
void submit_in_order(Session& session, CommandEngine& command, const TitledRequests& requests,
                     const SubmitObserver& observer);

}  // namespace relight::app

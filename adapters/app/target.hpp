#pragma once

#include <string_view>

#include "adapters/app/session.hpp"
#include "engine/submission/stamp.hpp"
#include "relight/history.hpp"

// What is done to one submission that exists. `target` is its id, namespace:pod, its pod's name or its application id.
namespace relight::app {

struct Located {
  Submission record;        // with no row if only the cluster knows it
  bool by_pod = false;      // so it may be an earlier attempt than its id's latest
  bool has_no_run = false;  // it stands for a SparkApplication, of which no run is known
};

// On any cluster, unless one is given. Throws BadInput if there is more than one.
std::optional<Located> locate_in_journal(const ConfigFlags& flags, const std::string& target,
                                         const std::optional<std::string>& cluster = std::nullopt);
// Looks in the journal, and failing that in the session's cluster. Writes nothing. Throws BadInput if there is no such
// submission, or more than one.
Located locate(const ConfigFlags& flags, const std::string& target, Session& session);

// Needs no cluster if the journal knows it. With `is_guess`, one that cannot be asked at once has no such submission.
Story find_story(const ConfigFlags& flags, const std::string& target, bool is_guess);
// Concurrently, since each may take a driver's whole grace period. The results are in the same order.
std::vector<Result<Outcome>> cancel_located(const ConfigFlags& flags, Session& session,
                                            const std::vector<Located>& targets);
struct CancelTarget {
  Identity identity;
  std::optional<int> last_attempt;
};
std::vector<Result<Outcome>> cancel_all(Session& session, Engine& engine, const std::vector<CancelTarget>& targets,
                                        std::optional<Millis> grace);
Outcome wait(const ConfigFlags& flags, const std::string& target, const Progress& progress);
// The pod's log as it is, or else the tail that the journal has kept.
void read_log(const ConfigFlags& flags, const std::string& target, const LogFlags& wanted,
              const std::function<void(std::string_view lines)>& on_text);
// The same with no journal.
void read_log_of_pod(const ConfigFlags& flags, const Submission& record, const LogFlags& wanted,
                     const std::function<void(std::string_view lines)>& on_text);

}  // namespace relight::app

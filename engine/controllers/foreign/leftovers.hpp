#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "engine/controllers/foreign/recording.hpp"
#include "engine/controllers/foreign/repair_policy.hpp"

namespace relight::foreign {

inline constexpr const char* volcano_group = "/apis/scheduling.volcano.sh/v1beta1";

// Looks for what stock Spark leaves behind besides drivers. It deletes orphaned PodGroups if the policy allows, and
// only reports the rest, since a live client-mode application has objects with no owner and no driver pod.
class Leftovers {
 public:
  Leftovers(RecoveryContext& recovery, const RepairPolicy& policy, RepairBudget& budget, ForeignRows& rows)
      : recovery_(recovery), engine_(recovery.engine), policy_(policy), budget_(budget), rows_(rows) {}

  // One at a time. It asks for a requeue when something will come of age, or the budget will allow more.
  void judge(Work work);
  // Whether the last run could list PodGroups.
  bool has_volcano() const { return has_volcano_; }

 private:
  using Application = std::pair<std::string, std::string>;  // namespace, id

  struct Suspect {
    std::string kind, name, uid;
    Application application;
    Instant created_at;
    bool is_relights = false;
    bool is_exempt = false;

    std::string title() const { return kind + " " + application.first + "/" + name; }
  };

  std::vector<RetryingClient::Listing> listings();
  void note_suspect(const std::string& kind, const Json& object, const std::string& app_id);
  void judge_next();
  bool delete_pod_group(const Suspect& group);
  void report(const Suspect& suspect, const std::string& finding);
  void requeue_after(Millis delay);

  RecoveryContext& recovery_;
  Engine& engine_;
  const RepairPolicy& policy_;
  RepairBudget& budget_;
  ForeignRows& rows_;
  bool has_volcano_ = false;
  std::set<std::string> reported_;  // by the last run, and so not again

  // Of the present run.
  Work work_;
  ReconcileResult result_;
  std::vector<Suspect> suspects_;
  std::set<Application> with_pod_;
  std::set<Application> with_driver_;
  std::set<Application> with_executor_;
  std::set<std::string> reporting_;
  Subscription pause_;
};

}  // namespace relight::foreign

#include "engine/k8s/pod_status.hpp"

#include <algorithm>
#include <map>

#include "relight/redaction.hpp"

namespace relight {
namespace {

const Json no_entry;

const Json& entry_with(const Json& list, const char* key, std::string_view value) {
  for (const Json& entry : list) {
    if (text_field(entry, {key}) == value) return entry;
  }
  return no_entry;
}

}  // namespace

const Json& entry_named(const Json& list, const std::string& name) { return entry_with(list, "name", name); }

const Json& condition_of(const Json& pod, const char* type) {
  return entry_with(field(pod, {"status", "conditions"}), "type", type);
}

const Json& disruption_of(const Json& pod) {
  const Json& condition = condition_of(pod, "DisruptionTarget");
  return text_field(condition, {"status"}) == "True" ? condition : no_entry;
}

std::optional<Cause::Code> code_of_disruption(const Json& pod) {
  using enum Cause::Code;
  static const std::map<std::string_view, Cause::Code> by_reason{// Of the pod's status.
                                                                 {"Evicted", evicted},
                                                                 {"Preempting", preempted},
                                                                 {"DeadlineExceeded", past_deadline},
                                                                 {"NodeLost", node_lost},
                                                                 {"NodeShutdown", node_lost},
                                                                 {"Shutdown", node_lost},
                                                                 {"Terminated", node_lost},
                                                                 {"NodeAffinity", evicted},
                                                                 {"UnexpectedAdmissionError", evicted},
                                                                 // Of the condition.
                                                                 {"PreemptionByScheduler", preempted},
                                                                 {"PreemptionByKubeScheduler", preempted},
                                                                 {"DeletionByTaintManager", node_lost},
                                                                 {"DeletionByPodGC", node_lost},
                                                                 {"EvictionByEvictionAPI", evicted},
                                                                 {"TerminationByKubelet", evicted}};
  for (const Json* status : {&field(pod, {"status"}), &disruption_of(pod)}) {
    const std::string& reason = text_field(*status, {"reason"});
    if (const auto found = by_reason.find(reason); found != by_reason.end()) return found->second;
    if (reason.starts_with("OutOf")) return evicted;  // the kubelet had no room for it after all
  }
  return std::nullopt;
}

bool is_missing_from_node(const Json& container) {
  const char* latest = field(container, {"state"}).contains("waiting") ? "lastState" : "state";
  return text_field(container, {latest, "terminated", "reason"}) == "ContainerStatusUnknown";
}

// A runtime gives 1970 as the start of a container that it could not start.
std::optional<Instant> time_in(const Json& status, const char* key) {
  const auto time = parse_timestamp(text_field(status, {key}));
  return time > Instant() ? time : std::nullopt;
}

std::optional<Instant> deletion_deadline_of(const Json& pod) {
  return time_in(field(pod, {"metadata"}), "deletionTimestamp");
}

bool has_default_scheduler(const Json& pod) {
  const std::string& scheduler = text_field(pod, {"spec", "schedulerName"});
  return scheduler.empty() || scheduler == "default-scheduler";
}

std::string reason_and_message(const Json& status) {
  constexpr std::size_t longest_message = 2000;
  const std::string& reason = text_field(status, {"reason"});
  std::string message = without_secrets(text_field(status, {"message"}));
  if (message.size() > longest_message) message = message.substr(0, message.rfind(' ', longest_message) + 1) + "...";
  std::ranges::replace(message, '\n', ' ');
  message.erase(message.find_last_not_of(' ') + 1);
  return reason.empty() || message.empty() ? reason + message : reason + ": " + message;
}

}  // namespace relight

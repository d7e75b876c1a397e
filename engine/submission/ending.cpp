#include "engine/submission/ending.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/k8s/pod_status.hpp"
#include "engine/submission/eviction_event.hpp"
#include "engine/submission/marks.hpp"

// A driver often answers SIGTERM with 0, so an exit counts only if it came before whatever stopped its pod. Timestamps
// are whole seconds, and decide only where they prove the order.
namespace relight {
namespace {

using std::chrono::seconds;

// From the best for the driver to the worst.
enum class Order { exit_first, unknown, stop_first };

struct Stop {
  Order order = Order::exit_first;
  std::string cause;
  Cause::Code code = Cause::Code::other;  // unless the pod names a disruption
};

Order order_of(std::optional<Instant> exit, std::optional<Instant> stop) {
  if (!exit || !stop || exit == stop) return Order::unknown;
  return exit < stop ? Order::exit_first : Order::stop_first;
}

std::optional<seconds> seconds_in(const Json& value) {
  return value.is_number_integer() ? std::optional(seconds(value.get<int>())) : std::nullopt;
}

struct Deletion {
  Instant began;
  bool is_exact = false;  // otherwise it may have begun at any earlier time
};

// A delete that shortens the grace period moves the timestamp to its own time, and the kubelet's last one does that.
// A pod with no node had no grace period to shorten.
std::optional<Deletion> deletion_of(const Json& pod) {
  const auto deadline = deletion_deadline_of(pod);
  if (!deadline) return std::nullopt;
  const seconds grace = seconds_in(field(pod, {"metadata", "deletionGracePeriodSeconds"})).value_or(seconds(0));
  return Deletion{*deadline - grace, grace > seconds(1) || text_field(pod, {"spec", "nodeName"}).empty()};
}

// A node that was cut off reports an exit long after it, and perhaps after its pod's deletion.
bool is_reported_late(const Json& pod, std::optional<Instant> exit) {
  constexpr seconds clocks_may_differ{10};  // the node's and the server's
  const auto deletion = deletion_of(pod);
  return deletion && deletion->is_exact && exit && *exit + clocks_may_differ < deletion->began;
}

Stop stop_by_deletion(const Json& pod, std::optional<Instant> exit, bool deletion_seen) {
  const auto deletion = deletion_of(pod);
  Order order = deletion ? order_of(exit, deletion->began) : Order::exit_first;
  if (deletion && !deletion->is_exact) order = std::max(order, Order::unknown);
  if (deletion_seen && !is_reported_late(pod, exit)) order = Order::stop_first;
  return {order, "its pod was deleted", Cause::Code::deleted};
}

std::optional<Instant> active_deadline_of(const Json& pod) {
  const auto start = time_in(field(pod, {"status"}), "startTime");
  const auto limit = seconds_in(field(pod, {"spec", "activeDeadlineSeconds"}));
  return start && limit ? std::optional(*start + *limit) : std::nullopt;
}

// A kubelet that stops a pod has killed its last container within the grace period, and a moment more.
seconds longest_stop_of(const Json& pod) {
  constexpr seconds default_grace{30};
  constexpr seconds time_to_kill{2};
  return seconds_in(field(pod, {"spec", "terminationGracePeriodSeconds"})).value_or(default_grace) + time_to_kill;
}

std::optional<Instant> earliest_stop_of_sidecars(const Json& pod, const std::string& driver) {
  std::optional<Instant> last_exit;
  for (const Json& container : field(pod, {"status", "containerStatuses"})) {
    if (text_field(container, {"name"}) == driver) continue;
    last_exit = std::max(last_exit, time_in(field(container, {"state", "terminated"}), "finishedAt"));
  }
  return last_exit ? std::optional(*last_exit - longest_stop_of(pod)) : std::nullopt;
}

bool has_sidecar(const Json& pod) { return field(pod, {"status", "containerStatuses"}).size() > 1; }

bool is_disrupted_by_kubelet(const Json& pod) {
  return text_field(disruption_of(pod), {"reason"}) == "TerminationByKubelet";
}

// A kubelet dates its own condition when it reports it, which is after the last container has ended.
Stop stop_by_disruption(const Json& pod, const std::string& driver, std::optional<Instant> exit) {
  const Json& disruption = disruption_of(pod);
  if (disruption.is_null()) return {};
  const auto dated = time_in(disruption, "lastTransitionTime");
  Stop stop{order_of(exit, dated), reason_and_message(disruption)};
  if (!is_disrupted_by_kubelet(pod) || !dated || stop.order == Order::stop_first) return stop;
  if (!has_sidecar(pod)) return {Order::stop_first, stop.cause};  // it stops no pod that has ended
  const Instant earliest = earliest_stop_of_sidecars(pod, driver).value_or(*dated - longest_stop_of(pod));
  return {std::min(order_of(exit, earliest), Order::unknown), stop.cause};
}

// A kubelet gives the pod a reason only when it has stopped the pod itself, and does not say when.
Stop stop_by_kubelet(const Json& pod, const std::string& driver, std::optional<Instant> exit) {
  const Json& status = field(pod, {"status"});
  const std::string& reason = text_field(status, {"reason"});
  const auto deadline = active_deadline_of(pod);
  if (reason.empty() && deadline && text_field(status, {"phase"}) == "Running")  // the reason is yet to come
    return {order_of(exit, deadline), "its pod was past activeDeadlineSeconds", Cause::Code::past_deadline};
  if (reason.empty() || reason == "NodeLost") return {};  // that one is the control plane's guess

  std::optional<Instant> earliest = time_in(disruption_of(pod), "lastTransitionTime");
  if (!earliest)
    earliest = std::max(earliest_stop_of_sidecars(pod, driver), reason == "DeadlineExceeded" ? deadline : std::nullopt);
  const Order order = exit && earliest ? order_of(exit, earliest) : Order::stop_first;
  // It stops no pod that has ended, so something was running.
  return {order == Order::unknown && !has_sidecar(pod) ? Order::stop_first : order, reason_and_message(status)};
}

bool will_restart(const Json& pod, const std::string& container, int exit_code) {
  const std::string& phase = text_field(pod, {"status", "phase"});
  if (phase == "Succeeded" || phase == "Failed" || deletion_deadline_of(pod)) return false;
  const Json& spec = entry_named(field(pod, {"spec", "containers"}), container);
  for (const Json& rule : field(spec, {"restartPolicyRules"})) {
    const Json& codes = field(rule, {"exitCodes", "values"});
    const bool is_listed = std::find(codes.begin(), codes.end(), exit_code) != codes.end();
    if (is_listed == (text_field(rule, {"exitCodes", "operator"}) == "In")) return true;
  }
  const std::string& policy =
      text_field(spec.contains("restartPolicy") ? spec : field(pod, {"spec"}), {"restartPolicy"});
  return policy == "Always" || (policy == "OnFailure" && exit_code != 0);
}

// "exited with 128 (StartError: no such file)". The message of a container that ran is its own output, and is left out.
std::string exit_in(const Json& terminated, int code) {
  const std::string& reason = text_field(terminated, {"reason"});
  const std::string detail = code == 0                                    ? ""
                             : reason == "Error" || reason == "OOMKilled" ? reason
                                                                          : reason_and_message(terminated);
  return fmt::format("exited with {}{}", code, detail.empty() ? "" : " (" + detail + ")");
}

std::string naming_node(const Json& pod, const std::string& cause) {
  const std::string& node = text_field(pod, {"spec", "nodeName"});
  return node.empty() ? cause : fmt::format("{} (on node {})", cause, node);
}

std::shared_ptr<const FailedContainer> failed_container(const Json& pod, const std::string& name,
                                                        const Json& terminated) {
  return std::make_shared<const FailedContainer>(
      FailedContainer{name, text_field(terminated, {"message"}), annotation_of(pod, annotation::exit_exception)});
}

bool is_exit_by_signal(int code) {
  constexpr int by_sigkill = 137;
  constexpr int by_sigterm = 143;
  return code == by_sigkill || code == by_sigterm;
}

// A runtime that comes back from a reboot says this of the containers that it had.
bool was_lost_with_its_node(const Json& terminated) { return text_field(terminated, {"reason"}) == "Unknown"; }

// Of a container that nothing is known to have stopped.
Cause::Code code_of_exit(const Json& terminated, int code) {
  const std::string& reason = text_field(terminated, {"reason"});
  if (reason == "StartError" || reason == "ContainerCannotRun") return Cause::Code::cannot_start;
  if (was_lost_with_its_node(terminated)) return Cause::Code::node_lost;
  return code == 0 || is_exit_by_signal(code) ? Cause::Code::other : Cause::Code::application_error;
}

// A native sidecar is an init container too, but fails no pod.
std::optional<Ending> failure_of_init_container(const Json& pod) {
  for (const Json& container : field(pod, {"status", "initContainerStatuses"})) {
    const std::string& name = text_field(container, {"name"});
    const Json& terminated = field(container, {"state", "terminated"});
    const Json& code = field(terminated, {"exitCode"});
    const Json& spec = entry_named(field(pod, {"spec", "initContainers"}), name);
    if (!code.is_number() || code == 0 || text_field(spec, {"restartPolicy"}) == "Always") continue;
    if (is_missing_from_node(container)) continue;
    return Ending{.cause = {fmt::format("the init container {} {}", name, exit_in(terminated, code)),
                            was_lost_with_its_node(terminated) ? Cause::Code::node_lost : Cause::Code::init_failed},
                  .at = time_in(terminated, "finishedAt"),
                  .container = failed_container(pod, name, terminated)};
  }
  return std::nullopt;
}

bool is_stopped_by_signal(const Json& pod) {
  return std::ranges::any_of(field(pod, {"status", "initContainerStatuses"}), [](const Json& container) {
    return is_exit_by_signal(static_cast<int>(whole_number(field(container, {"state", "terminated", "exitCode"}))));
  });
}

Ending failure_of_pod(const Json& pod, const Json& driver) {
  std::string cause = reason_and_message(field(pod, {"status"}));
  if (cause.empty()) cause = reason_and_message(disruption_of(pod));
  Ending ending = failure_of_init_container(pod).value_or(Ending{.cause = "the pod failed"});
  const bool was_deleted = deletion_deadline_of(pod) && (!ending.container || is_stopped_by_signal(pod));
  if (cause.empty() && was_deleted) cause = ending.container ? "its pod was deleted" : "it was deleted";
  if (cause.empty() && !ending.container && is_missing_from_node(driver)) cause = "the driver's container is gone";
  if (!cause.empty()) ending.cause.message += ": " + naming_node(pod, cause);
  ending.cause.code = code_of_disruption(pod).value_or(was_deleted ? Cause::Code::deleted : ending.cause.code);
  return ending;
}

Ending exit_of_driver(const Json& pod, const std::string& container, const Json& terminated, int code,
                      bool deletion_seen) {
  const auto at = time_in(terminated, "finishedAt");
  const std::string exit = exit_in(terminated, code);
  const Stop stop = std::max({stop_by_kubelet(pod, container, at), stop_by_disruption(pod, container, at),
                              stop_by_deletion(pod, at, deletion_seen)},
                             [](const Stop& one, const Stop& other) { return one.order < other.order; });
  const Cause::Code its_own = code_of_exit(terminated, code);
  const Cause::Code stopped = code_of_disruption(pod).value_or(stop.code);
  if (stop.order == Order::stop_first) {
    const std::string message = fmt::format("the driver was stopped, and {}: {}", exit, naming_node(pod, stop.cause));
    return {State::failed, code, {message, stopped}, at};
  }
  if (stop.order == Order::unknown) {
    // Schedulers delete a pod as soon as it has failed, and no signal explains such an exit.
    const bool failed_first = stopped == Cause::Code::deleted && its_own != Cause::Code::other;
    const std::string message =
        fmt::format("the driver {}, perhaps because it was stopped: {}", exit, naming_node(pod, stop.cause));
    return {code == 0 ? State::lost : State::failed, code, {message, failed_first ? its_own : stopped}, at};
  }
  return {code == 0 ? State::succeeded : State::failed,
          code,
          {"the driver " + exit, its_own},
          at,
          is_reported_late(pod, at)};
}

// Whether an eviction that only an Event can date is all that can stand between this exit and a success.
bool rests_on_events(const Json& pod, const Ending& ending, bool deletion_seen) {
  if (ending.state == State::succeeded) return may_have_been_evicted(pod, ending.at);
  const bool is_at_its_limit = text_field(pod, {"status", "reason"}) == "Evicted" && disruption_of(pod).is_null() &&
                               may_have_been_evicted(pod, ending.at);
  return (is_at_its_limit || is_disrupted_by_kubelet(pod)) &&
         stop_by_deletion(pod, ending.at, deletion_seen).order == Order::exit_first;
}

}  // namespace

std::optional<Ending> ending_of(const Json& pod, const std::string& container, bool deletion_seen) {
  const Json& status = entry_named(field(pod, {"status", "containerStatuses"}), container);
  const Json& terminated = field(status, {"state", "terminated"});
  const std::string& phase = text_field(pod, {"status", "phase"});
  const Json& code = field(terminated, {"exitCode"});
  // A kubelet may report a driver that never began as terminated.
  const bool never_began = !time_in(terminated, "startedAt") && failure_of_init_container(pod);
  if (phase == "Failed" && (!code.is_number() || never_began)) return failure_of_pod(pod, status);
  if (!code.is_number() && phase != "Succeeded") return std::nullopt;
  const int exit_code = code.is_number() ? code.get<int>() : 0;
  if (will_restart(pod, container, exit_code)) return std::nullopt;
  if (is_missing_from_node(status)) return failure_of_pod(pod, status);
  Ending ending = exit_of_driver(pod, container, terminated, exit_code, deletion_seen);
  // Neither of these is an answer to being stopped.
  constexpr int sparks_out_of_memory = 52;
  if (exit_code == sparks_out_of_memory) ending.cause.code = Cause::Code::out_of_heap;
  if (text_field(terminated, {"reason"}) == "OOMKilled") ending.cause.code = Cause::Code::out_of_memory;
  if (exit_code != 0) ending.container = failed_container(pod, container, terminated);
  ending.rests_on_events = exit_code == 0 && rests_on_events(pod, ending, deletion_seen);
  return ending;
}

Ending after_deletion(Ending ending) {
  ending.rests_on_events = false;
  Cause::Code& code = ending.cause.code;
  if (code == Cause::Code::other || code == Cause::Code::application_error) code = Cause::Code::deleted;
  if (ending.state == State::failed) return ending;
  return {State::failed, 0, {"the driver was stopped, and exited with 0: its pod was deleted", code}, ending.at};
}

void take_ending(const Ending& ending, Submission& record) {
  record.state.enter(ending.state);
  record.state.as<Ended>() = {.at = ending.at, .exit_code = ending.exit_code};
  record.cause = ending.cause;
}

}  // namespace relight

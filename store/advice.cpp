#include "store/advice.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <cstdlib>

namespace relight::store {
namespace {

constexpr Millis longest_without_executors = std::chrono::minutes(5);

std::string_view remedy_for(Cause::Code code, std::string_view otherwise) {
  using enum Cause::Code;
  switch (code) {
    case gate_repair_off: return "`relight recover -n {ns} --repair=gates` lifts the gate";
    case orphan_repair_off: return "`relight recover -n {ns} --repair=orphans` deletes the pod";
    case finalizer:
      return "see why the finalizer's controller does not remove it: `kubectl describe pod -n {ns} {pod}`";
    case quota: return "raise the quota, or ask for less: `kubectl describe resourcequota -n {ns}`";
    case forbidden: return "grant the permission; `relight doctor -n {ns}` prints the Role";
    case image_pull:
      return "check the image's name, its tag and the pull secrets: `kubectl describe pod -n {ns} {pod}`";
    case invalid_image: return "`relight cancel {id}`, and submit it with a valid image name";
    case missing_mount: return "create what it mounts, in the namespace {ns}; the driver then starts by itself";
    case missing_config: return "create the Secret or ConfigMap that its environment names, in the namespace {ns}";
    case other_gate: return "ask whatever set that gate, such as a queue, why it has not admitted the pod";
    case unschedulable: return "add or free nodes that fit the pod, or `relight cancel {id}` and ask for less";
    default: return otherwise;
  }
}

// So that the command can be pasted.
std::string shell_word(const std::string& text) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.:/@";
  if (!text.empty() && text.find_first_not_of(plain) == text.npos) return text;
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + "'";
}

std::string filled_in(std::string_view text, const Submission& record) {
  const std::string ns = shell_word(record.ns);
  const std::string id = fmt::format("-n {} {}{}", ns, record.id.starts_with('-') ? "-- " : "", shell_word(record.id));
  return fmt::format(fmt::runtime(text), fmt::arg("ns", ns), fmt::arg("id", id),
                     fmt::arg("pod", shell_word(record.pod_name)), fmt::arg("app", shell_word(record.app_id)));
}

std::string without(std::string_view opening, const std::string& message) {
  return message.substr(std::min(opening.size(), message.size()));
}

Millis wait_for_mounts_of(const Submission& record) {
  return record.state == State::created ? record.state.as<Unreleased>().wait_for_mounts : Millis(0);
}

std::string work_left(const Submission& record) {
  switch (record.state) {
    case State::accepted: return "its pod to be created";
    case State::created:
      return wait_for_mounts_of(record) > Millis(0) ? "the ConfigMaps and Secrets that its pod mounts"
                                                    : "the objects that its pod needs to be created";
    case State::provisioned: return "its pod to be released";
    default: return "its pod and objects to be deleted";
  }
}

// Advice whose `next` is yet to be filled in.
struct Unfilled {
  std::string waiting_for;
  std::string next;
};

Unfilled advise_unsettled(const Submission& record, const HistoryEntry& latest, Instant now) {
  const std::string work = work_left(record) + (latest.holdup ? ": " + without(holdup_opening, latest.reason) : "");
  const std::string remedy(remedy_for(latest.holdup.value_or(Cause::Code::other), ""));
  if (record.owner_alive) {
    if (!remedy.empty() || !record.cancelled_by.empty() || record.state == State::rolling_back)
      return {work, remedy.empty() ? "its owner is at work; `relight wait {id}` follows it" : remedy};
    return {work, "its owner is at work; `relight wait {id}` follows it, and `relight cancel {id}` stops it"};
  }
  const Unreleased start = is_unreleased(record.state) ? record.state.as<Unreleased>() : Unreleased();
  const Instant deadline = start.resume_deadline - record.server_ahead;
  const bool resumes = start.resumable && record.cancelled_by.empty() && now <= deadline;
  const std::string recover = resumes ? "run `relight recover`, which resumes it until " + format_timestamp(deadline)
                                      : "run `relight recover`, which settles it and releases nothing";
  return {"a process to take it over, since its owner is gone; then for " + work,
          remedy.empty() ? recover : remedy + "; then " + recover};
}

Unfilled advise_queued(const Submission& record) {
  if (!record.owner_alive && !is_left_to_daemon(record)) {
    return {"nothing: its command is gone, and only a live one is admitted",
            "repeat it, and it gets its place back; or `relight recover` takes it out of the queue"};
  }
  return {"quota: " + record.cause.message,
          fmt::format("it gives up at {}; `kubectl describe resourcequota -n {{ns}}` shows what is used, and "
                      "`relight cancel {{id}}` takes it out of the queue",
                      format_timestamp(record.quota_wait->deadline - record.server_ahead))};
}

// Whether its settings call for executors whatever its tasks need. Two is Spark's default.
bool always_wants_executors(const Json& details, bool has_had_any) {
  const Json& settings = field(details, {"settings"});
  const auto is_positive = [&](const char* key) {
    return std::strtol(text_field(settings, {key}).c_str(), nullptr, 10) > 0;
  };
  if (settings.empty() || text_field(settings, {"spark.kubernetes.driver.master"}).starts_with("local")) return false;
  if (strcasecmp(text_field(settings, {"spark.dynamicAllocation.enabled"}).c_str(), "true") != 0)
    return !settings.contains("spark.executor.instances") || is_positive("spark.executor.instances");
  return is_positive("spark.dynamicAllocation.minExecutors") ||
         (!has_had_any &&
          (is_positive("spark.dynamicAllocation.initialExecutors") || is_positive("spark.executor.instances")));
}

// Since when a running driver has asked for executors and had none. Only a process that still watches can know.
std::optional<Instant> starved_since(const Submission& record, const Json& details) {
  const auto& executors = record.executors;
  if (record.state != State::running || !executors || executors->running > 0) return std::nullopt;
  const std::optional<OngoingRun>& run = executors->ongoing;
  if (!run || !run->is_followed) return std::nullopt;
  // One that has let its executors go, as by stopping its SparkContext, asks for none until it creates a pod.
  const bool let_them_go = executors->started > 0 && !run->last_was_lost;
  if (!let_them_go && always_wants_executors(details, executors->started > 0)) return run->idle_since;
  return run->pending_since ? std::optional(std::max(*run->pending_since, run->idle_since)) : std::nullopt;
}

Unfilled advise_starved(const Submission& record, const OngoingRun& run, Instant since) {
  const std::string opening = "executors, of which it has had none since " + format_timestamp(since);
  const std::string describe = "`kubectl describe pod -n {ns} -l spark-role=executor,spark-app-selector={app}`";
  if (run.why_pending.code == Cause::Code::unschedulable) {
    return {
        opening + ": " + run.why_pending.message,
        "add or free nodes that fit an executor, or ask for less with spark.executor.cores and spark.executor.memory"};
  }
  if (run.why_pending.is_pending()) return {opening + ": " + run.why_pending.message, describe};
  if (run.pending_since) return {opening + ": their pods are pending, and give no reason", describe};
  if (run.last_was_lost && !record.executors->last_lost.empty()) {
    return {fmt::format("{}: the last was lost to {}", opening, public_cause(record.executors->last_lost.back().code)),
            "`relight logs {id}` says why it starts no more"};
  }
  return {opening + ": it has no executor's pod",
          "`relight logs {id}` says if a quota, or its ServiceAccount's rights, keep it from creating them"};
}

Unfilled advise_live(const Submission& record, const Json& details, Instant now) {
  if (record.deletion_seen)
    return {"its pod, which is being deleted, to stop", "look at its node: `kubectl get pod -o wide -n {ns} {pod}`"};
  if (const auto since = starved_since(record, details)) {
    // Every driver begins without executors, so at first only a reason is worth telling.
    const OngoingRun run = record.executors->ongoing.value_or(OngoingRun());
    if (run.why_pending.is_pending() || run.last_was_lost || now - *since >= longest_without_executors)
      return advise_starved(record, run, *since);
  }
  if (record.state == State::running) return {"its driver to end", "`relight logs -f {id}` follows its log"};
  if (record.cause.is_pending()) {
    return {"its driver to start: " + without(pending_opening, record.cause.message),
            std::string(remedy_for(record.cause.code, "`kubectl describe pod -n {ns} {pod}`"))};
  }
  return {
      "its driver to start, as far as the journal knows",
      std::string(remedy_for(record.cause.code, "`relight wait {id}` follows it, and says why if it stays pending"))};
}

std::string way_to_spark_ui(const Submission& record, const Json& details) {
  constexpr long usual_port = 4040;
  const Json& settings = field(details, {"settings"});
  if (!is_live(record.state) || strcasecmp(text_field(settings, {"spark.ui.enabled"}).c_str(), "false") == 0) return "";
  const long port = std::strtol(text_field(settings, {"spark.ui.port"}).c_str(), nullptr, 10);
  return filled_in(fmt::format("`kubectl port-forward -n {{ns}} {{pod}} {0}`, and open http://localhost:{0}{1}",
                               port > 0 ? port : usual_port, settings.empty() ? ", unless its settings move it" : ""),
                   record);
}

std::string advise_ended(const Submission& record, bool has_kept_log) {
  const Diagnosis* diagnosis = record.diagnosis();
  if (!diagnosis || record.state == State::cancelled) return "";
  std::vector<std::string_view> steps;
  const bool may_have_run = record.state == State::lost || record.may_have_restarted;
  if (may_have_run) steps.emplace_back("it may have run, so check its output");
  if (!diagnosis->next.empty()) steps.push_back(diagnosis->next);
  if (has_kept_log) steps.emplace_back("`relight logs {id}` shows its log");
  if (is_stock(record)) return fmt::to_string(fmt::join(steps, "; "));
  steps.emplace_back(record.state == State::rolled_back && !may_have_run
                         ? "it never ran; submit it again"
                         : "spark.relight.rerun=failed starts another attempt");
  return fmt::to_string(fmt::join(steps, "; "));
}

}  // namespace

Advice advise(const Submission& record, const HistoryEntry& latest, Instant now, const Json& details,
              bool has_kept_log) {
  Unfilled advice;
  if (is_final(record.state)) {
    advice.next = advise_ended(record, has_kept_log);
  } else if (is_live(record.state)) {
    advice = advise_live(record, details, now);
  } else if (record.state == State::queued) {
    advice = advise_queued(record);
  } else if (record.row != 0 && needs_owner(record)) {
    advice = advise_unsettled(record, latest, now);
  } else {
    advice = {"its own submitter, which does not use this journal, to release it",
              std::string(remedy_for(record.cause.code,
                                     is_stock(record)
                                         ? "`kubectl describe pod -n {ns} {pod}`"
                                         : "if that has died, repeat the submission, or `relight cancel {id}`"))};
  }
  return {advice.waiting_for, filled_in(advice.next, record), way_to_spark_ui(record, details)};
}

bool is_stuck(const Submission& record, const HistoryEntry& latest, Instant now, const Json& details) {
  constexpr Millis usual_at_most = std::chrono::minutes(2);
  if (const auto since = starved_since(record, details); since && now - *since >= longest_without_executors)
    return true;
  if (is_final(record.state) || (record.state == State::running && !record.deletion_seen)) return false;
  if (record.state == State::queued) return needs_owner(record) && !record.owner_alive;
  if (needs_owner(record) && (!record.owner_alive || latest.holdup)) return true;
  if (record.state == State::released && record.cause.is_pending()) return true;
  // Of a foreign driver, the journal may have heard only just now.
  const bool by_age = is_foreign(record) && !record.deletion_seen && record.state != State::rolling_back;
  if (by_age && !remedy_for(record.cause.code, "").empty()) return true;
  return now - (by_age ? record.accepted_at : latest.at) > usual_at_most + wait_for_mounts_of(record);
}

}  // namespace relight::store

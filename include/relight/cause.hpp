#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

namespace relight {

// Why something is as it is. Code decides by `code`, and only people read `message`.
struct Cause {
  enum class Code {
    other,
    // A request was refused.
    quota,
    quota_needs_limit,
    forbidden,
    webhook,
    anonymous,
    unauthorized,
    undecodable,
    gate_with_node,
    denied,  // by a policy
    invalid,
    name_taken,
    // Something is held.
    finalizer,
    // Its submitter was stopped before the release.
    interrupted,
    // A container has failed.
    application_error,
    out_of_memory,  // killed at its limit
    out_of_heap,
    init_failed,
    cannot_start,
    // Its executors have failed it.
    executors_failed,
    executors_out_of_memory,
    executors_out_of_heap,
    executors_disrupted,
    // A pod was stopped.
    evicted,
    preempted,
    node_lost,
    deleted,
    past_deadline,
    // --repair would act on it.
    gate_repair_off,
    orphan_repair_off,
    // --repair is acting on it.
    lifting_gate,
    deleting_orphan,
    // The driver cannot start. These come last.
    pending,
    unschedulable,
    other_gate,
    image_pull,
    invalid_image,
    missing_mount,
    missing_config,
  };

  Cause() = default;
  Cause(std::string text, Code its_code = Code::other) : code(its_code), message(std::move(text)) {}
  Cause(const char* text) : message(text) {}

  Cause after(std::string_view opening) const { return {std::string(opening) + message, code}; }
  bool is_pending() const { return code >= Code::pending; }
  bool operator==(const Cause&) const = default;

  Code code = Code::other;
  std::string message;
};

// Stored in journals and receipts.
// clang-format off
inline constexpr auto cause_names = std::to_array<std::string_view>({
    "",
    "quota", "quota_needs_limit", "forbidden", "webhook", "anonymous", "unauthorized", "undecodable", "gate_with_node",
    "denied", "invalid", "name_taken",
    "finalizer",
    "interrupted",
    "application_error", "out_of_memory", "out_of_heap", "init_failed", "cannot_start",
    "executors_failed", "executors_out_of_memory", "executors_out_of_heap", "executors_disrupted",
    "evicted", "preempted", "node_lost", "deleted", "past_deadline",
    "gate_repair_off", "orphan_repair_off",
    "lifting_gate", "deleting_orphan",
    "pending", "unschedulable", "other_gate", "image_pull", "invalid_image", "missing_mount", "missing_config"});
// clang-format on
static_assert(cause_names.size() == static_cast<std::size_t>(Cause::Code::missing_config) + 1);

inline std::string_view name_of_code(Cause::Code code) { return cause_names.at(static_cast<std::size_t>(code)); }

inline Cause::Code cause_named(std::string_view name) {
  const auto* found = std::ranges::find(cause_names, name);
  return found == cause_names.end() ? Cause::Code::other : static_cast<Cause::Code>(found - cause_names.begin());
}

// How the messages of a pending driver and of a holdup begin.
inline constexpr std::string_view pending_opening = "the driver is pending: ";
inline constexpr std::string_view holdup_opening = "left to recovery: ";
// And that of a submission which is not the first in its queue.
inline constexpr std::string_view behind_opening = "for the first in the queue, ";

inline std::string waiting_for_quota(const std::string& ns, int position, const std::string& why) {
  return "quota, at place " + std::to_string(position) + " in the queue of " + ns + ": " + why;
}

}  // namespace relight

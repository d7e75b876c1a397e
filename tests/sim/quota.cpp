#include "tests/sim/quota.hpp"

namespace relight::sim {
namespace {

using namespace std::chrono_literals;

bool takes_room(const Json& pod) {
  const std::string& phase = text_field(pod, {"status", "phase"});
  return phase != "Succeeded" && phase != "Failed";
}

int pods_of(const Json& quota, const char* part, const char* which) {
  return std::stoi(text_field(quota, {part, which, "pods"}));
}

void set_used(World& world, int pods) {
  if (pods_of(*world.api.find(quota_path), "status", "used") == pods) return;
  world.api.edit(quota_path, [&](Json& quota) { quota["status"]["used"]["pods"] = std::to_string(pods); });
}

void recount(World& world) {
  const std::vector<Object> pods = world.api.list(Selector(pods_in(the_namespace)));
  set_used(world, static_cast<int>(std::ranges::count_if(pods, [](const Object& pod) { return takes_room(*pod); })));
}

bool is_to_be_admitted(const RowFacts& row) {
  return row.now.state == State::queued && (is_left_to_daemon(row.now) || row.owner->is_alive);
}

}  // namespace

void install_quota(World& world, int pods, const std::function<void(const Json&)>& on_refusal) {
  world.api.create(core_collection(the_namespace, "resourcequotas"),
                   {{"kind", "ResourceQuota"},
                    {"metadata", {{"name", "team"}, {"namespace", the_namespace}}},
                    {"status", {{"used", {{"pods", "0"}}}}}});
  resize_quota(world, pods);
  world.api.admit = [&world, on_refusal](const std::string& collection, const Json& pod,
                                         bool is_dry_run) -> std::optional<Reply> {
    if (collection != pods_in(the_namespace)) return std::nullopt;
    const Object quota = world.api.find(quota_path);
    const int used = pods_of(*quota, "status", "used");
    const int hard = pods_of(*quota, "status", "hard");
    if (used < hard) {
      if (!is_dry_run) set_used(world, used + 1);
      world.agenda.after(world.lag(world.faults.controller_lag), [&world] { recount(world); });  // it may fail yet
      return std::nullopt;
    }
    if (on_refusal && !is_dry_run) on_refusal(pod);
    return refusal(403, "Forbidden",
                   fmt::format("exceeded quota: team, requested: pods=1, used: pods={}, limited: pods={}", used, hard));
  };
  world.api.observers.emplace_back([&world](const ObjectChange& change) {
    if (change.is_of("pods") && (change.deleted || !takes_room(*change.after)))
      world.agenda.after(world.lag(world.faults.controller_lag), [&world] { recount(world); });
  });
}

void resize_quota(World& world, int pods) {
  world.say("someone", "allows {} pods", pods);
  world.api.edit(quota_path, [&](Json& quota) {
    quota["spec"]["hard"]["pods"] = quota["status"]["hard"]["pods"] = std::to_string(pods);
  });
}

void let_wait_for_quota(Job& job, Millis wait) {
  job.wait_for_quota = wait;
  job.initial_executors = {1, {{pods_in(job.ns)}}};
}

Breach check_admission(const Truth& truth, const Party& author, const RowFacts& row) {
  const auto entries_by_author = std::ranges::count(row.history, &author, &EntryFacts::author);
  const bool is_its_own = !author.mandate && entries_by_author > 1;  // it has queued it too
  if (is_left_to_daemon({.origin = row.now.origin, .state = State::queued}) ? !author.mandate : !is_its_own)
    return "the queue: a submission is admitted by neither its own command nor a daemon";
  const auto is_overtaken = [&](const RowFacts& other) {
    // One that has come back to the queue may have done so after this one's turn was decided.
    // So may one that began outside it, and has only just been refused.
    const bool is_just_refused = other.history.size() > 1 && row.history.back().at - other.history.back().at < 100ms;
    const bool has_come_back =
        other.times_admitted > 0 || other.now.quota_wait.value_or(QuotaWait()).place || is_just_refused;
    return is_to_be_admitted(other) && other.now.ns == row.now.ns && !has_come_back &&
           other.now.place_in_queue() < row.now.place_in_queue() && truth.wall < other.now.quota_wait->deadline;
  };
  // A pod whose create has landed late takes room already.
  const bool has_pod =
      std::ranges::any_of(truth.facts.pods, [&](const auto& pod) { return pod.second.app == row.now.app_id; });
  if (has_pod || !latest_row(truth.facts.journals.at(author.site), is_overtaken)) return {};
  return "the queue: a submission overtakes an older one";
}

bool may_leave_queue(const Truth& truth, const RowFacts& row) {
  const Submission& now = row.now;
  if (!now.quota_wait) return false;
  if (now.cause.code == Cause::Code::interrupted) return now.keeps_place() && !row.history.front().author->is_alive;
  return now.cause.code == Cause::Code::quota &&
         (truth.wall + 2s >= now.quota_wait->deadline || truth.facts.quota_was_too_small);
}

Breach check_starvation(const Truth& truth) {
  // Limit: a create can land after its submission has been given up, or after a refusal of its second copy.
  const auto is_unforeseen = [&](const auto& entry) {
    const PodFacts& pod = entry.second;
    const RowFacts* row =
        latest_row(truth.facts.journals.front(), [&](const RowFacts& one) { return one.now.app_id == pod.app; });
    return pod.is_late_twin || !row || row->times_admitted != 1 || row->was_rolling_back ||
           !row->history.front().author->is_alive;
  };
  if (std::ranges::any_of(truth.facts.pods, is_unforeseen)) return {};
  return "the queue: drivers have taken an executor's room";
}

}  // namespace relight::sim

#include "engine/submission/executor_tally.hpp"

#include <algorithm>
#include <utility>

#include "engine/submission/marks.hpp"

namespace relight {
namespace {

using Phase = CountedExecutor::Phase;

// As the journal and Kubernetes keep times.
Instant to_the_second(Instant time) { return std::chrono::floor<std::chrono::seconds>(time); }

// `before` have run since the last change, and `after` do from `now` on.
void note_level(ExecutorsOverTime& steps, int before, int after, Instant now) {
  std::vector<int>& levels = steps.running;
  const Millis elapsed = std::max(now - steps.begins_at, Millis(0));  // a clock may be set back
  const auto whole_steps = [&] { return static_cast<std::size_t>(elapsed / steps.step); };
  while (whole_steps() >= ExecutorsOverTime::most_steps) {
    for (std::size_t at = 0; at < levels.size(); ++at)
      levels[at / 2] = std::max(at % 2 ? levels[at / 2] : 0, levels[at]);
    levels.resize((levels.size() + 1) / 2);
    steps.step *= 2;
  }
  levels.resize(std::max(levels.size(), whole_steps() + 1), before);
  levels.back() = std::max(levels.back(), after);
}

}  // namespace

// A template may have renamed it, and a webhook may have added sidecars on either side.
std::string executor_container_of(const Json& pod) {
  const Json& containers = field(pod, {"spec", "containers"});
  for (const Json& container : containers) {
    const Json& arguments = field(container, {"args"});
    if (text_field(container, {"name"}) == "spark-kubernetes-executor" ||
        (!arguments.empty() && arguments.front() == "executor"))
      return text_field(container, {"name"});
  }
  return containers.empty() ? "" : text_field(containers.front(), {"name"});
}

ExecutorView::ExecutorView(const Json& pod, bool is_gone, Instant now) : gone(is_gone) {
  const DriverView view = view_driver(pod, executor_container_of(pod), is_terminating(pod));
  started = view.started;
  meter = view.meter;
  why_pending = view.why_pending;
  // A dead node never reports an end, and its pods stay terminating.
  const bool is_on_dead_node = view.deletion_deadline && view.disruption.code == Cause::Code::node_lost;
  if (!view.ending && !gone && !is_on_dead_node) return;
  const Ending ending = view.ending.value_or(Ending{.cause = view.disruption});
  ended_at = ending.at.value_or(to_the_second(std::min(now, view.deletion_deadline.value_or(now))));
  if (ending.state == State::succeeded || ending.cause.code == Cause::Code::deleted) return;
  loss = {label_of(pod, "spark-exec-id"), ending.cause.code, ending.exit_code, view.node, *ended_at};
}

ExecutorTally::ExecutorTally(Executors reported, CountedExecutors counted, Instant now)
    : executors_(std::move(reported)),
      ongoing_(executors_.ongoing.value_or(OngoingRun())),
      counted_(std::move(counted)) {
  if (!executors_.ongoing) executors_.over_time.begins_at = to_the_second(now);
  of_ended_ = ongoing_.executors.used;
  executors_.running = 0;
  for (const auto& [uid, executor] : counted_) {
    of_ended_ = of_ended_ + executor.meter.at(ongoing_.executors.since) * -1;
    pending_ += executor.phase == Phase::pending ? 1 : 0;
    executors_.running += executor.phase == Phase::running ? 1 : 0;
  }
}

void ExecutorTally::take(const std::string& uid, const ExecutorView& executor, Instant now) {
  const auto [entry, is_new] = counted_.try_emplace(uid);
  CountedExecutor& counted = entry->second;
  if (is_new && pending_++ == 0) ongoing_.pending_since = to_the_second(now);
  if (counted.phase != Phase::ended) {
    counted.meter = executor.meter.value_or(counted.meter);
    if (executor.why_pending) ongoing_.why_pending = *executor.why_pending;
    if (executor.started && counted.phase == Phase::pending) enter(counted, Phase::running, now);
  }
  if (counted.phase != Phase::ended && executor.ended_at) {
    if (counted.phase == Phase::running) ongoing_.idle_since = std::max(ongoing_.idle_since, *executor.ended_at);
    of_ended_ = of_ended_ + std::exchange(counted.meter, {}).at(*executor.ended_at);
    enter(counted, Phase::ended, now);
    ongoing_.last_was_lost = executor.loss.has_value();
    if (executor.loss) {
      ++executors_.lost[executor.loss->code];
      if (executors_.last_lost.size() == Executors::most_in_detail)
        executors_.last_lost.erase(executors_.last_lost.begin());
      executors_.last_lost.push_back(*executor.loss);
    }
  }
  if (executor.gone) counted_.erase(entry);
}

void ExecutorTally::keep_only(const std::function<bool(const std::string&)>& exists, Instant now) {
  for (auto entry = counted_.begin(); entry != counted_.end();) {
    CountedExecutor& counted = entry->second;
    const bool is_gone = !exists(entry->first);
    if (is_gone && counted.phase != Phase::ended) {
      if (counted.phase == Phase::running) ongoing_.idle_since = to_the_second(now);
      of_ended_ = of_ended_ + counted.meter.at(now);
      enter(counted, Phase::ended, now);
      executors_.partial = true;
    }
    entry = is_gone ? counted_.erase(entry) : std::next(entry);
  }
}

void ExecutorTally::enter(CountedExecutor& executor, Phase phase, Instant now) {
  const Phase from = std::exchange(executor.phase, phase);
  if (from == Phase::pending && --pending_ == 0) {
    ongoing_.pending_since.reset();
    ongoing_.why_pending = {};
  }
  const int before = executors_.running;
  executors_.running += (phase == Phase::running ? 1 : 0) - (from == Phase::running ? 1 : 0);
  executors_.started += phase == Phase::running ? 1 : 0;
  executors_.peak = std::max(executors_.peak, executors_.running);
  note_level(executors_.over_time, before, executors_.running, now);
}

Executors ExecutorTally::executors(const Meter& driver, std::optional<Instant> driver_started_at) const {
  Executors executors = executors_;
  OngoingRun& ongoing = executors.ongoing.emplace(ongoing_);
  ongoing.driver = driver;
  ongoing.executors = {of_ended_};
  for (const auto& [uid, executor] : counted_) ongoing.executors = ongoing.executors + executor.meter;
  ongoing.idle_since = std::max(ongoing.idle_since, driver_started_at.value_or(executors.over_time.begins_at));
  return executors;
}

std::optional<Cost> close_tally(Executors& executors, const std::optional<DriverView>& driver,
                                std::optional<Instant> ended_at, Instant now) {
  const OngoingRun run = std::exchange(executors.ongoing, std::nullopt).value_or(OngoingRun());
  executors.partial |= !run.is_followed;
  const Instant end = ended_at.value_or(now);
  if (executors.started > 0) note_level(executors.over_time, executors.running, 0, end);
  executors.running = 0;
  if (!ended_at && !run.is_followed) return std::nullopt;
  // A pod that its kubelet has failed may no longer show its containers.
  const Meter shown = driver ? driver->meter.value_or(Meter()) : Meter();
  return (shown != Meter() ? shown : run.driver).at(end) + run.executors.at(end);
}

}  // namespace relight

#include "engine/submission/primitives.hpp"
#include "engine/submission/protocol.hpp"

namespace relight {

void follow_unclaimed(Step& step) {
  Submission& record = step.record;
  const auto found = read_own_pod(step);
  if (!found) return;
  if (!*found) return step.roll_back({"it was interrupted, and has no pod", Cause::Code::interrupted});
  const Json& pod = **found;
  step.observe(pod);
  if (record.pod_uid.empty()) {
    record.pod_uid = uid_of(pod);
    return step.enter(State::created, "the pod exists");
  }
  bool is_released = view_driver(pod).started;
  if (!is_released && !has_our_gate(pod)) {
    const auto latch = read_object(step, latch_path_of(pod), "ConfigMap " + latch_name_of(pod));
    if (!latch) return;
    is_released = *latch && is_owned_by(**latch, record.pod_uid) && !is_blocker(**latch);
  }
  if (is_released) return step.enter(State::released, "found released");
  step.give_up("the driver of a SparkApplication waits for `relight serve --applications` to finish it");
}

}  // namespace relight

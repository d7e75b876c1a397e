#include "engine/submission/admission.hpp"

#include <fmt/format.h>

namespace relight {
namespace {

Admission refuse_repeat(const Submission& latest, const char* why) {
  return {Admission::Kind::refuse, latest.attempt,
          fmt::format("the id \"{}\" in namespace {} {} (attempt {}, {}, pod {}); give this submission another id",
                      latest.id, latest.ns, why, latest.attempt, name_of(latest.state), latest.pod_name)};
}

bool asks_for_rerun(Rerun rerun, State ended) {
  return rerun == Rerun::finished || (rerun == Rerun::failed && ended != State::succeeded);
}

}  // namespace

Admission admit(const Job& job, const std::optional<Submission>& latest, bool is_fresh) {
  using Kind = Admission::Kind;
  if (!latest) return {Kind::start, 1};
  const State state = latest->state;
  const bool same_settings = job.settings_digest == latest->settings_digest;

  if (is_stock(*latest)) return refuse_repeat(*latest, "is the application id of a driver from stock Spark");
  if (state == State::rolled_back && latest->may_have_restarted) {
    if (asks_for_rerun(job.rerun, state)) return {Kind::start, latest->attempt + 1};
    return refuse_repeat(*latest,
                         "may have run since the backup that this journal was restored from, and starts again only "
                         "with spark.relight.rerun=failed");
  }
  if (state == State::rolled_back) return {Kind::start, latest->attempt};  // it never ran
  if (is_unreleased(state) && !same_settings && latest->cancelled_by.empty()) {
    if (is_left_to_daemon(*latest))
      return refuse_repeat(*latest, "is queued with other settings, until it is cancelled");
    if (latest->owner_alive) return refuse_repeat(*latest, "is being submitted with other settings by a live process");
    return {Kind::replace};
  }
  if (!is_final(state) && !(is_live(state) && is_fresh)) return {Kind::settle};

  if (is_final(state) && asks_for_rerun(job.rerun, state)) return {Kind::start, latest->attempt + 1};
  if (job.job_digest != latest->job_digest) {
    return refuse_repeat(*latest, "belongs to a job with another image, main resource, class or arguments");
  }
  if (is_final(state)) return {Kind::report};
  // Retries differ in tokens and try numbers.
  return {Kind::attach, latest->attempt,
          same_settings ? "" : "the driver of this id was started with other settings, and keeps them"};
}

}  // namespace relight

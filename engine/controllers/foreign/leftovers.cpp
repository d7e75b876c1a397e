#include "engine/controllers/foreign/leftovers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/submission/marks.hpp"

namespace relight::foreign {
namespace {

// Spark's Volcano step names it after the application.
std::string app_id_in_group_name(const std::string& name) {
  constexpr std::string_view prefix = "spark-";
  constexpr std::size_t id_length = prefix.size() + 32;
  const bool fits = name.starts_with(prefix) &&
                    name.find_first_not_of("0123456789abcdef", prefix.size()) == id_length &&
                    name.substr(id_length) == "-podgroup";
  return fits ? name.substr(0, id_length) : "";
}

}  // namespace

void Leftovers::judge(Work work) {
  work_ = std::move(work);
  result_ = {};
  engine_.client.list_each(listings(), [this](const std::vector<std::string>& failures) {
    for (const std::string& failure : failures) recovery_.manager.warn(failure);
    result_.failed = !failures.empty();
    if (result_.failed) suspects_.clear();  // their pods may be among what could not be listed
    judge_next();
  });
}

// The pods come last, so that one created for a suspect meanwhile is seen.
std::vector<RetryingClient::Listing> Leftovers::listings() {
  const std::string& selector = recovery_.options.selector;
  const std::string of_spark = "spark-app-selector" + (selector.empty() ? "" : "," + selector);
  std::vector<RetryingClient::Listing> all;
  const auto add = [&](const char* group, const char* plural, RetryingClient::Listing listing) {
    listing.metadata_only = true;
    for (const std::string& collection : collections_in(recovery_.options.watched, group, plural)) {
      listing.collection = collection;
      all.push_back(listing);
    }
  };
  const auto suspect = [this](const char* kind) {
    return [this, kind](const Json& object) {
      const bool is_executor = label_of(object, "spark-role") == "executor" && std::string_view(kind) == "Pod";
      if (is_executor || (!has_owner(object) && std::string_view(kind) != "Pod"))
        note_suspect(kind, object, label_of(object, "spark-app-selector"));
    };
  };
  add(volcano_group, "podgroups",
      {.label_selector = selector,
       .on_item =
           [this](const Json& group) {
             if (!has_owner(group)) note_suspect("PodGroup", group, app_id_in_group_name(object_name(group)));
           },
       .optional = true,
       .on_listed = [this] { has_volcano_ = true; }});
  add("/api/v1", "configmaps", {.label_selector = of_spark, .on_item = suspect("ConfigMap"), .optional = true});
  add("/api/v1", "secrets", {.label_selector = of_spark, .on_item = suspect("Secret"), .optional = true});
  add("/api/v1", "persistentvolumeclaims",
      {.label_selector = of_spark, .on_item = suspect("PersistentVolumeClaim"), .optional = true});
  add("/api/v1", "pods", {.label_selector = of_spark + ",spark-role%3Dexecutor", .on_item = suspect("Pod")});
  add("/api/v1", "pods", {.label_selector = "spark-app-selector", .on_item = [this](const Json& pod) {
                            const Application application{namespace_of(pod), label_of(pod, "spark-app-selector")};
                            with_pod_.insert(application);
                            if (label_of(pod, "spark-role") == "driver") with_driver_.insert(application);
                          }});
  return all;
}

void Leftovers::note_suspect(const std::string& kind, const Json& object, const std::string& app_id) {
  if (app_id.empty() || is_terminating(object)) return;
  // One finding stands for all of an application's executors, which may be thousands.
  const Application application{namespace_of(object), app_id};
  if (kind == "Pod" && !with_executor_.insert(application).second) return;
  suspects_.push_back({kind, object_name(object), uid_of(object), application, created_at(object),
                       attempt_of(object) > 0, is_exempt(object)});
}

void Leftovers::judge_next() {
  for (; !suspects_.empty(); suspects_.pop_back()) {
    const Suspect& suspect = suspects_.back();
    const bool is_group = suspect.kind == "PodGroup";
    if ((is_group ? with_pod_ : with_driver_).contains(suspect.application)) continue;
    // Relight's own submissions may be resumed until their deadline.
    const Millis least_age = std::max(policy_.grace, suspect.is_relights ? default_resume_window : Millis(0));
    if (const Instant of_age = suspect.created_at + least_age; of_age > engine_.clock.now().on_server()) {
      requeue_after(of_age - engine_.clock.now().on_server());
    } else if (suspect.kind == "Pod") {
      report(suspect,
             fmt::format("{} has executors in {} and no driver pod; unless it runs in client mode, they are orphans",
                         suspect.application.second, suspect.application.first));
    } else if (!is_group) {
      report(suspect, suspect.title() + " has no owner, and its application no driver pod; it is left alone");
    } else if (delete_pod_group(suspect)) {
      return suspects_.pop_back();
    }
  }
  reported_ = std::exchange(reporting_, {});
  with_pod_.clear();
  with_driver_.clear();
  with_executor_.clear();
  std::exchange(work_, {}).done(result_);
}

// True if it has begun to, and will go on with the next suspect afterwards.
bool Leftovers::delete_pod_group(const Suspect& group) {
  const std::string verdict = group.title() + " has no owner, and no pod has its application id";
  const Instant now = engine_.clock.now().wall;
  const Instant allowed = budget_.next_allowed(now);
  if (group.is_exempt) {
    report(group, fmt::format("{}; {} exempts it", verdict, annotation::repair));
  } else if (!policy_.orphans) {
    report(group, verdict + "; --repair=orphans would delete it");
  } else if (allowed > now) {
    report(group, verdict + "; the hour's --max-repairs are spent");
    requeue_after(allowed - now);
  } else {
    const std::string& ns = group.application.first;
    const std::string& name = group.name;
    budget_.spend(now);
    Submission record{
        .cluster = engine_.cluster,
        .ns = ns,
        .id = name,
        .app_id = group.application.second,
        .origin = foreign_origin,
        .accepted_at = group.created_at,
        .state = State::rolling_back,
        .cause = {"deleted as an orphan: " + verdict, Cause::Code::interrupted},
        .objects = {{group.kind, collections_in({ns}, volcano_group, "podgroups").front(), name, true, group.uid}},
        .repaired_at = now};
    const auto judge_the_rest = [this](ReconcileResult result) {
      result_.failed |= result.failed;
      if (!result.failed && !result.requeue_after && !recovery_.options.dry_run) recovery_.options.on_repair("orphans");
      pause_ = engine_.clock.after(RepairBudget::spacing, [this] { judge_next(); });
    };
    rows_.record_leftover(record, {.done = judge_the_rest});
    return true;
  }
  return false;
}

void Leftovers::report(const Suspect& suspect, const std::string& finding) {
  const std::string key = suspect.application.second + finding;
  if (reporting_.insert(key).second && !reported_.contains(key)) recovery_.options.on_finding(finding);
}

void Leftovers::requeue_after(Millis delay) {
  result_.requeue_after = std::min(delay, result_.requeue_after.value_or(delay));
}

}  // namespace relight::foreign

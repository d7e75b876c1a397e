#include "engine/submission/cached_driver.hpp"

#include <tuple>

#include "engine/k8s/pod_status.hpp"
#include "engine/submission/marks.hpp"
#include "engine/submission/resources.hpp"
#include "engine/submission/stamp.hpp"
#include "relight/redaction.hpp"

namespace relight {
namespace {

std::string spark_user_of(const Json& pod, const std::string& driver_container) {
  for (const Json& container : field(pod, {"spec", "containers"})) {
    if (text_field(container, {"name"}) != driver_container) continue;
    for (const Json& variable : field(container, {"env"})) {
      if (text_field(variable, {"name"}) == "SPARK_USER") return text_field(variable, {"value"});
    }
  }
  return "";
}

// It has no id but its application's.
Submission stock_submission(const Json& pod, const std::string& cluster) {
  const std::string selector = label_of(pod, "spark-app-selector");
  const std::string app_id = selector.empty() ? uid_of(pod) : selector;
  Submission record{.cluster = cluster,
                    .ns = namespace_of(pod),
                    .id = app_id,
                    .app_id = app_id,
                    .app_name = label_of(pod, "spark-app-name"),
                    .actor = spark_user_of(pod, driver_container_of(pod)),
                    .actor_is_unverified = true,
                    .pod_name = object_name(pod),
                    .driver_container = driver_container_of(pod),
                    .labels = labels_for_history(pod),
                    .accepted_at = created_at(pod),
                    .pod_uid = uid_of(pod)};
  if (const std::string conf = generated_conf_name(pod); !conf.empty()) {
    record.objects.push_back({"ConfigMap", core_collection(record.ns, "configmaps"), conf});
  }
  return record;
}

Submission foreign_row_of(const Json& pod, const std::string& cluster) {
  const bool is_relights = attempt_of(pod) > 0 && !annotation_of(pod, annotation::id).empty();
  Submission row = is_relights ? submission_shown_by(pod, false, cluster) : stock_submission(pod, cluster);
  row.origin = foreign_origin;
  row.start_timeout = Millis(0);  // nothing foreign is deleted unless the operator opts in
  row.state.enter(State::created);
  row.cause = is_relights ? "found in the cluster, from another journal" : "found in the cluster, from stock Spark";
  return row;
}

auto decisive_facts(const DriverView& view) {
  return std::tuple(view.gated, view.started, view.ending.has_value(), view.deletion_deadline, view.why_pending,
                    view.exempt);
}

}  // namespace

CachedDriver::CachedDriver(const Json& pod, const std::string& cluster)
    : foreign_row(std::make_shared<const Submission>(foreign_row_of(pod, cluster))),
      ns(foreign_row->ns),
      pod_name(foreign_row->pod_name),
      pod_uid(foreign_row->pod_uid),
      app_id(foreign_row->app_id),
      driver_container(foreign_row->driver_container),
      image(text_field(entry_named(field(pod, {"spec", "containers"}), driver_container), {"image"})),
      id_label(foreign_row->id_label),
      application(text_field(application_owning(pod), {"name"})),
      is_resources_run(relight::is_resources_run(pod)) {
  update(pod);
}

bool CachedDriver::update(const Json& pod) {
  const auto before = decisive_facts(view);
  DriverView next = view_driver(pod, driver_container, deletion_seen);
  // The outcome was decided when it was first seen; a later deletion does not spoil it.
  if (view.ending) next.ending = std::move(view.ending);
  deletion_seen |= next.deletion_deadline && !next.ending;
  view = std::move(next);
  return decisive_facts(view) != before;
}

// A pod that has left a watch's selector is reported as deleted too, but is not terminating. A read tells.
ObservedPod CachedDriver::observed() const {
  return deleted && !view.deletion_deadline && !view.ending ? ObservedPod() : ObservedPod{view, deletion_seen, deleted};
}

}  // namespace relight

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "adapters/manifest/translation.hpp"
#include "adapters/spark/resolve_phases.hpp"
#include "relight/pod_requests.hpp"

namespace relight::manifest {
namespace {

constexpr const char* scheduler_path = "spec.batchScheduler";
constexpr const char* options_path = "spec.batchSchedulerOptions";

// The label or annotation by which a scheduler knows a pod's group.
struct GroupMark {
  const char* kind;  // "label" or "annotation"
  const char* key;

  std::string setting_for(std::string_view role) const {
    return fmt::format("spark.kubernetes.{}.{}.{}", role, kind, key);
  }
  std::string metadata_field() const { return fmt::format("{}s", kind); }

  void put_on(PlanInHand& hand, const std::string& role, const std::string& value) const {
    hand.properties[setting_for(role)] = value;
    if (role == "driver") hand.plan.pod.body["metadata"][metadata_field()][key] = value;
  }
};

constexpr GroupMark volcano_group{"annotation", "scheduling.k8s.io/group-name"};
constexpr GroupMark plugins_group{"label", "scheduling.x-k8s.io/pod-group"};
constexpr GroupMark yunikorn_groups{"annotation", "yunikorn.apache.org/task-groups"};
constexpr GroupMark yunikorn_group{"annotation", "yunikorn.apache.org/task-group-name"};

bool driver_has(const Translation& translation, const GroupMark& mark) {
  const auto pod = translation.templates.find("driver");
  return translation.setting(mark.setting_for("driver")) ||
         (pod != translation.templates.end() &&
          field(pod->second, {"metadata", mark.metadata_field()}).contains(mark.key));
}

int initial_executors(const PlanInHand& hand) {
  return hand.executor.is_null() ? 0 : spark::initial_executors(hand.settings);
}

// Only the driver is a member at first, since it creates the others. The room that is reserved is theirs too.
void add_pod_group(PlanInHand& hand, const char* api_version, const GroupMark& mark, const std::string& name,
                   Json spec) {
  Amounts sum = requests_of(hand.plan.pod.body);
  if (const int count = initial_executors(hand); count > 0) add_amounts(sum, requests_of(hand.executor), count);
  spec.emplace("minResources", as_quantities(sum));
  spec["minMember"] = 1;
  hand.add_before_pod(api_version, "PodGroup", {{"name", name}})["spec"] = std::move(spec);
  for (const char* role : {"driver", "executor"}) mark.put_on(hand, role, name);
}

// Takes out of `options` what it honours, as `take_yunikorn` does.
void take_volcano(Translation& translation, Json& options) {
  if (driver_has(translation, volcano_group)) return;
  const Json given = std::exchange(options, Json::object());
  Json spec = given;
  for (const auto& [name, quantity] : field(given, {"resources"}).items()) {
    if (parse_quantity(text_field(quantity, {})).value_or(-1) < 0)
      spark::refuse_value(fmt::format("{}.resources[{}]", options_path, name), text_field(quantity, {}),
                          "a Kubernetes quantity such as 2, 500m or 10Gi");
    spec["minResources"][name] = quantity;
  }
  spec.erase("resources");
  translation.add_companion({"volcano", spec}, [spec](PlanInHand& hand) {
    add_pod_group(hand, "scheduling.volcano.sh/v1beta1", volcano_group, fmt::format("spark-{}-pg", hand.stem), spec);
  });
}

void take_scheduler_plugins(Translation& translation) {
  if (driver_has(translation, plugins_group)) return;
  translation.add_companion("scheduler-plugins", [](PlanInHand& hand) {
    add_pod_group(hand, "scheduling.x-k8s.io/v1alpha1", plugins_group, hand.name_with("pg"), Json::object());
  });
}

// YuniKorn holds the room with placeholder pods, which must fit wherever the real ones do.
Json task_group(const std::string& role, int members, const Json& pod, const Json& labels) {
  Json group{{"name", "spark-" + role}, {"minMember", members}, {"minResource", as_quantities(requests_of(pod))}};
  for (const char* key : {"nodeSelector", "tolerations", "affinity", "topologySpreadConstraints"}) {
    if (const Json& value = field(pod, {"spec", key}); !value.empty()) group[key] = value;
  }
  if (!labels.empty()) group["labels"] = labels;
  return group;
}

void take_yunikorn(Translation& translation, Json& options) {
  if (options.contains("queue")) {
    for (const char* role : {"driver", "executor"})
      translation.set(GroupMark{"label", "queue"}.setting_for(role), options["queue"], options_path);
    options.erase("queue");
  }
  if (driver_has(translation, yunikorn_groups)) return;
  const Json labels{{"driver", translation.at("spec.driver.labels")},
                    {"executor", translation.at("spec.executor.labels")}};
  translation.add_companion("yunikorn", [labels](PlanInHand& hand) {
    Json groups = Json::array({task_group("driver", 1, hand.plan.pod.body, labels["driver"])});
    yunikorn_group.put_on(hand, "driver", "spark-driver");
    if (const int count = initial_executors(hand); count > 0) {  // a group cannot be empty
      groups.push_back(task_group("executor", count, hand.executor, labels["executor"]));
      yunikorn_group.put_on(hand, "executor", "spark-executor");
    }
    yunikorn_groups.put_on(hand, "driver", to_text(groups));
  });
}

void name_the_scheduler(Translation& translation, const std::string& scheduler) {
  for (const char* role : {"driver", "executor"}) {
    const std::string own = fmt::format("spec.{}.schedulerName", role);
    if (!translation.at(own).is_null() && translation.text_at(own) != scheduler)
      translation.ignore(own, "spec.batchScheduler overrides it");
    translation.set(fmt::format("spark.kubernetes.{}.scheduler.name", role), scheduler, scheduler_path);
  }
}

}  // namespace

void take_batch_scheduler(Translation& translation) {
  const std::string scheduler = translation.text_at(scheduler_path);
  Json options = translation.at(options_path).is_null() ? Json::object() : translation.at(options_path);
  if (scheduler.empty()) {
    if (!options.empty()) translation.ignore(options_path, "there is no spec.batchScheduler");
    return;
  }
  name_the_scheduler(translation, scheduler);
  if (scheduler == "volcano") {
    take_volcano(translation, options);
  } else if (scheduler == "yunikorn") {
    take_yunikorn(translation, options);
  } else if (std::ranges::count(translation.site.kube_scheduler_names, scheduler) > 0) {
    take_scheduler_plugins(translation);
  } else if (translation.is_reconciled) {
    spark::refuse_value(scheduler_path, scheduler, "volcano, yunikorn or one of the daemon's --kube-scheduler-names");
  } else {
    translation.warnings.emplace_back(
        "spec.batchScheduler only names the pods' scheduler: it gets no group, since it is not volcano, yunikorn or "
        "one of --kube-scheduler-names");
  }
  for (const auto& option : options.items()) {
    translation.ignore(fmt::format("{}.{}", options_path, option.key()),
                       scheduler == "volcano" ? "the driver names a PodGroup of your own" : "only volcano takes it");
  }
}

}  // namespace relight::manifest

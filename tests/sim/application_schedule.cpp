#include <array>

#include "tests/sim/application_promises.hpp"
#include "tests/sim/application_workload.hpp"
#include "tests/sim/director.hpp"
#include "tests/sim/mischief.hpp"
#include "tests/sim/quota.hpp"

namespace relight::sim {
namespace {

using namespace std::chrono_literals;

constexpr std::array application_refusals{"create pods",
                                          "create services",
                                          "create configmaps",
                                          "delete pods",
                                          "list pods",
                                          "watch pods",
                                          "get sparkapplications",
                                          "patch sparkapplications",
                                          "watch sparkapplications",
                                          "update leases"};

// Users who edit, suspend, cancel, delete and make again a SparkApplication of either dialect, or a schedule, under
// daemons that come and go on two journals.
class ApplicationDirector : public Director {
 public:
  using Director::Director;

  void open() override {
    facts_.is_about_applications = true;
    set_the_scene(world_, {});
    facts_.is_obstructed = world_.api.spoils_pod_updates;
    if (has_quota_) install_quota(world_, 2 + dice_.below(2));
    if (has_quota_ && dice_.percent(60)) fill_the_quota_for_a_while();
    const bool has_lease = dice_.percent(25);
    for (Mandate& mandate : stage_.mandates) {
      mandate = {
          .namespaces = every_namespace(), .orphans = dice_.percent(30), .applications = true, .lease = has_lease};
    }
    start_some_daemon();
    if (dice_.percent(40)) start_some_daemon();
    create_resource();
  }

  void make_a_move() override {
    const int roll = dice_.below(100);
    if (roll < 22) return world_.api.find(path_) ? edit_resource() : create_resource();
    if (roll < 28) return delete_resource();
    if (roll < 33) return cancel_resource();
    if (roll < 39) return delete_a_driver();
    if (roll < 65) return start_some_daemon();
    if (roll < 80) return kill_some_process();
    if (roll < 85) return recover_somewhere();
    if (roll < 94) return roll < 89 ? cause_an_outage(world_) : move_the_clock(world_, facts_);
    facts_.is_obstructed = true;
    refuse_for_a_while(world_, world_.one_of(application_refusals));
  }

  void close() override {
    stage_.calm_down();
    for (int site = 0; site < sites_; ++site) {
      if (!stage_.daemon_at(site)) stage_.start_daemon(site);
    }
    if (is_schedule_) stop_the_schedule();
    const auto may_stay = [](const Object& pod) { return is_executor(*pod); };
    // An executor with a second owner outlives its driver.
    if (has_quota_ && std::ranges::any_of(world_.api.list(Selector(pods_in(the_namespace))), may_stay))
      resize_quota(world_, 16);
    stage_.run_for(45s);  // late requests land
    const auto owed = [this] { return check_applications_settled(stage_.witness.truth()); };
    for (int waits = 0; waits < 40 && owed(); ++waits) stage_.run_for(15s);
    stage_.witness.judge(owed());
    stage_.run_for(5s);
    world_.say("", "-------- at rest --------");
    facts_.is_at_rest = true;
    stage_.run_for(35s);
  }

 private:
  void start_some_daemon() {
    const int site = some_site();
    stage_.start_daemon(site, some_fatal_step(120));
  }

  void recover_somewhere() {
    const int site = some_site();
    Process& process = stage_.spawn("recover", site);
    recover(process, {.namespaces = {the_namespace}, .orphans = true}, exit_of(process));
  }

  Json some_spec() {
    Json spec{{"image", "spark:1"}};
    if (dice_.percent(25)) spec["group"] = true;
    const int restarts = dice_.below(3);
    if (version_ == kubeflow_version) {
      spec["restartPolicy"] = {
          {"type", "OnFailure"}, {"onFailureRetries", restarts}, {"onSubmissionFailureRetries", 1}};
      return spec;
    }
    Json& tolerations = spec["applicationTolerations"];
    tolerations["restartConfig"] = {{"restartPolicy", restarts > 0 ? "OnFailure" : "Never"},
                                    {"maxRestartAttempts", restarts},
                                    {"restartBackoffMillis", 500}};
    if (dice_.percent(30)) tolerations["resourceRetainPolicy"] = "Always";
    if (dice_.percent(20)) tolerations["applicationTimeoutConfig"]["driverStartTimeoutMillis"] = 2000;
    return spec;
  }

  void create_resource() {
    Json spec = some_spec();
    if (is_schedule_) {
      spec = {{"template", std::move(spec)}, {"schedule", world_.one_of(std::array{"20", "@every 20"})}};
      spec["concurrencyPolicy"] = world_.one_of(std::array{"Allow", "Forbid", "Replace"});
    }
    world_.api.create(path_.substr(0, path_.rfind('/')), {{"apiVersion", version_},
                                                          {"kind", kind_},
                                                          {"metadata", {{"name", "pi"}, {"namespace", the_namespace}}},
                                                          {"spec", std::move(spec)}});
  }

  void edit_resource() {
    const int roll = dice_.below(100);
    world_.api.edit(path_, [&](Json& resource) {
      Json& spec = resource["spec"];
      const auto toggle = [&](const char* key, const Json& value) {
        if (spec.erase(key) == 0) spec[key] = value;
      };
      if (roll < 35 && version_ == kubeflow_version) {
        toggle("suspend", true);
      } else if (is_schedule_) {
        spec["schedule"] = world_.one_of(std::array{"20", "30", "@every 15", ""});
      } else if (roll < 50 && version_ == kubeflow_version) {
        toggle("timeToLiveSeconds", 3);
      } else if (roll < 60) {
        toggle("malformed", true);
      } else {
        spec["image"] = spec["image"] == "spark:1" ? "spark:2" : "spark:1";
      }
      world_.say("someone", "edits the spec to {}", to_text(spec));
    });
  }

  // It is often made again at once, while the first one's objects are still there.
  void delete_resource() {
    world_.say("someone", "deletes the resource");
    world_.api.remove(path_);
    if (dice_.percent(70)) create_resource();
  }

  void cancel_resource() {
    const int site = some_site();
    Process& process = stage_.spawn("cancel", site, some_fatal_step());
    cancel(process, the_namespace, "pi", exit_of(process));
  }

  void fill_the_quota_for_a_while() {
    for (const char* name : {"hog-1", "hog-2"}) {
      world_.api.create(pods_in(the_namespace),
                        {{"kind", "Pod"}, {"metadata", {{"name", name}, {"namespace", the_namespace}}}});
      world_.agenda.after(dice_.up_to(1min),
                          [&world = world_, name] { world.api.remove(pods_in(the_namespace) + "/" + name); });
    }
  }

  void delete_a_driver() {
    facts_.is_obstructed = true;
    delete_a_pod(world_);
  }

  void stop_the_schedule() {
    stage_.run_for(2min);
    const Object schedule = world_.api.find(path_);
    if (!schedule || schedule->at("spec").contains("suspend")) return;
    const auto next = parse_timestamp(text_field(*schedule, {"status", "nextRun"}));
    const bool says_why = !text_field(*schedule, {"status", "reason"}).empty();
    if (!says_why && !(next > world_.agenda.wall() - 10s && next < world_.agenda.wall() + 35s))
      stage_.witness.judge("never stuck: a schedule does not tick");
    world_.api.edit(path_, [](Json& resource) { resource["spec"]["suspend"] = true; });
  }

  const bool is_schedule_ = dice_.percent(12);
  const bool has_quota_ = !is_schedule_ && dice_.percent(30);
  const std::string version_ = is_schedule_ || dice_.percent(60) ? kubeflow_version : apache_version;
  const std::string kind_ = is_schedule_ ? "ScheduledSparkApplication" : "SparkApplication";
  const std::string path_ = resources_in(the_namespace, version_, kind_) + "/pi";
};

}  // namespace

std::unique_ptr<Director> direct_applications(Stage& stage) { return std::make_unique<ApplicationDirector>(stage); }

}  // namespace relight::sim

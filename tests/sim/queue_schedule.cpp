#include "tests/sim/director.hpp"
#include "tests/sim/mischief.hpp"
#include "tests/sim/quota.hpp"

namespace relight::sim {
namespace {

using namespace std::chrono_literals;

// More commands and requests than a quota has room for, each with an id of its own unless it is a repeat.
class QueueDirector : public Director {
 public:
  using Director::Director;

  void open() override {
    set_the_scene(world_, workload_);
    if (is_blind_) world_.api.forbidden.insert({"list resourcequotas", "watch resourcequotas"});
    // A second copy of a create is counted too, until the controller sees that it has failed.
    is_exact_ =
        sites_ == 1 && !is_blind_ && world_.faults.watch_percent == 0 &&
        std::ranges::count(world_.faults.fates, Fate::repeated) + std::ranges::count(world_.faults.fates, Fate::late) ==
            0;
    install_quota(world_, 2 + dice_.below(4), [this](const Json& pod) {
      if (is_exact_ && is_executor(pod)) stage_.witness.judge(check_starvation(stage_.witness.truth()));
    });
    for (Mandate& mandate : stage_.mandates) mandate.namespaces = every_namespace();
    if (dice_.percent(60)) stage_.start_daemon(0, some_fatal_step(200));
    for (int jobs = 2 + dice_.below(4); jobs > 0; --jobs) start_submit(++ids_);
  }

  void make_a_move() override {
    const int roll = dice_.below(100);
    if (roll < 30) return start_submit(++ids_);
    if (roll < 45) return start_submit(1 + dice_.below(ids_));
    if (roll < 55) return start_cancel();
    if (roll < 70) return kill_some_process();
    if (roll < 82) return void(stage_.start_daemon(some_site(), some_fatal_step(200)));
    if (roll < 87) return start_recovery();
    is_exact_ = false;
    has_deleted_a_pod_ |= roll < 91;
    if (roll < 91) return delete_a_pod(world_);
    if (roll < 94) return cause_an_outage(world_);
    const int pods = 1 + dice_.below(6);
    facts_.quota_was_too_small |= pods < 2;
    resize_quota(world_, pods);
  }

  void close() override {
    stage_.calm_down();
    if (has_deleted_a_pod_) resize_quota(world_, 8);  // an executor with a second owner outlives its driver
    for (int site = 0; site < sites_; ++site) {
      if (!stage_.daemon_at(site)) stage_.start_daemon(site);
    }
    stage_.settle();
  }

 private:
  void start_submit(int number) {
    Job job{
        .ns = the_namespace, .id = fmt::format("job{}", number), .job_digest = "job", .settings_digest = "the usual"};
    let_wait_for_quota(job, dice_.percent(15) ? 1ms + dice_.up_to(20s) : 1h);
    const int site = some_site();
    if (Process* daemon = stage_.daemon_at(site); daemon && dice_.percent(60))
      return void(submit(*daemon, workload_, job, false, [] {}));
    Process& process = stage_.spawn("submit", site, some_fatal_step(60));
    submit(process, workload_, job, dice_.percent(30), exit_of(process));
  }

  void start_cancel() {
    Process& process = stage_.spawn("cancel", some_site(), some_fatal_step());
    cancel(process, the_namespace, fmt::format("job{}", 1 + dice_.below(ids_)), exit_of(process));
  }

  void start_recovery() {
    Process& process = stage_.spawn("recover", some_site(), some_fatal_step());
    recover(process, {}, exit_of(process));
  }

  const Workload workload_{.has_secret = dice_.percent(30)};
  const bool is_blind_ = dice_.percent(20);
  bool is_exact_ = false;  // the sums can know all that takes room
  bool has_deleted_a_pod_ = false;
  int ids_ = 0;
};

}  // namespace

std::unique_ptr<Director> direct_queue(Stage& stage) { return std::make_unique<QueueDirector>(stage); }

}  // namespace relight::sim

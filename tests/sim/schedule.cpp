#include "tests/sim/schedule.hpp"

#include "tests/sim/mischief.hpp"
#include "tests/sim/stage.hpp"

namespace relight::sim {
namespace {

using namespace std::chrono_literals;

class Schedule : Stage {
 public:
  using Stage::Stage;

  Run play() {
    try {
      set_the_scene(world, workload_);
      if (dice_.percent(20)) start_some_daemon();
      start_submit();
      for (int moves = dice_.below(9); moves > 0 && !witness.verdict(); --moves) {
        let_time_pass();
        make_a_move();
      }
      let_time_pass();
      if (!witness.verdict()) settle();
    } catch (const std::exception& error) {
      witness.judge(fmt::format("an exception: {}", error.what()));
    }
    return {witness.verdict(), std::move(world.transcript), world.steps};
  }

 private:
  // Counting steps puts the next move in the middle of whatever is going on.
  void let_time_pass() {
    if (dice_.percent(25)) return run_for(dice_.up_to(40s));
    const int target = world.steps + dice_.below(30);
    run_until([&] { return world.steps >= target; }, 1s);
  }

  void make_a_move() {
    const int roll = dice_.below(100);
    if (roll < 27) return start_submit();
    if (roll < 38) return in_some_process("cancel", [](Process& in, const Done& done) { cancel(in, "job", done); });
    if (roll < 49) return start_recovery();
    if (roll < 54) return start_some_daemon();
    if (roll < 57) return start_waiter();
    if (roll < 66) return terminate_a_submit();
    if (roll < 70) return processes.at(dice_.below(processes.size())).end("is killed");
    make_mischief(world, witness.facts, workload_);
  }

  // An ordinary submit takes about twenty steps.
  std::optional<int> some_fatal_step() {
    return dice_.percent(kill_percent_) ? std::optional(dice_.below(32)) : std::nullopt;
  }

  Process& spawn_at(const char* command, int site) { return spawn(command, site, some_fatal_step()); }

  void in_some_process(const char* command, const std::function<void(Process&, const Done&)>& begin) {
    const int site = dice_.below(sites_);
    if (daemon_at(site) && dice_.percent(50)) return begin(*daemon_at(site), [] {});
    Process& process = spawn_at(command, site);
    begin(process, exit_of(process));
  }

  Job some_job() {
    Job job{.ns = the_namespace, .id = "job", .job_digest = "job"};
    if (workload_.fixed_pod_name && dice_.percent(25)) job.id = "rival";
    if (!std::exchange(has_submitted_, true) && dice_.percent(10)) job.id.reset();
    job.settings_digest = dice_.percent(75) ? "the usual settings" : "other settings";
    if (dice_.percent(25)) job.rerun = dice_.percent(50) ? Rerun::failed : Rerun::finished;
    if (dice_.percent(25)) job.on_interrupt = OnInterrupt::rollback;
    if (dice_.percent(10)) job.use_gate = false;
    if (dice_.percent(10)) job.start_timeout = dice_.up_to(5s);
    return job;
  }

  void start_submit() {
    in_some_process("submit", [&](Process& process, const Done& done) {
      const bool is_daemon = &process == daemon_at(process.party.site);
      const Job job = some_job();
      auto terminate = submit(process, workload_, job, !is_daemon && dice_.percent(50), done);
      if (!is_daemon) latest_submit_ = {&process, std::move(terminate)};
    });
  }

  void terminate_a_submit() {
    const auto [process, terminate] = std::exchange(latest_submit_, {});
    if (!process || !process->is_alive()) return;
    world.say(process->party.name, "gets SIGTERM");
    terminate();
  }

  void start_waiter() {
    Process& process = spawn_at("wait", dice_.below(sites_));
    wait(process, "job", exit_of(process));
  }

  void start_recovery() {
    Process& process = spawn_at("recover", dice_.below(sites_));
    recover(process, dice_.percent(30), exit_of(process));
  }

  void start_some_daemon() {
    const int site = dice_.below(sites_);
    const bool deletes_orphans = dice_.percent(30);
    start_daemon(site, deletes_orphans, some_fatal_step());
  }

  Dice& dice_ = world.dice;
  const Workload workload_ = Workload::roll(dice_);
  const int sites_ = dice_.percent(45) ? 2 : 1;
  const int kill_percent_ = dice_.below(70);
  std::pair<Process*, std::function<void()>> latest_submit_;
  bool has_submitted_ = false;
};

}  // namespace

Run play(std::uint64_t seed, bool with_transcript, const std::function<Disk()>& new_disk) {
  return Schedule(seed, with_transcript, new_disk).play();
}

}  // namespace relight::sim

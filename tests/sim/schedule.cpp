#include "tests/sim/schedule.hpp"

#include <algorithm>
#include <array>
#include <deque>

#include "tests/sim/commands.hpp"
#include "tests/sim/controllers.hpp"
#include "tests/sim/mischief.hpp"
#include "tests/sim/promises.hpp"

namespace relight::sim {
namespace {

using namespace std::chrono_literals;

class Schedule {
 public:
  Schedule(std::uint64_t seed, bool with_transcript, const std::function<Disk()>& new_disk)
      : world_(seed, with_transcript), disks_{new_disk(), new_disk()} {}

  Run play() {
    try {
      set_the_scene(world_, workload_);
      dice_.percent(20) ? start_daemon() : void();
      start_submit();
      for (int moves = dice_.below(8); moves > 0 && !witness_.verdict(); --moves) {
        let_time_pass();
        make_a_move();
      }
      let_time_pass();
      if (!witness_.verdict()) settle();
    } catch (const std::exception& error) {
      witness_.judge(fmt::format("an exception: {}", error.what()));
    }
    return {witness_.verdict(), std::move(world_.transcript), world_.steps};
  }

 private:
  bool run_until(const std::function<bool()>& condition, Millis patience) {
    return world_.agenda.run_until([&] { return witness_.verdict() || condition(); }, patience);
  }

  // Counting steps puts the next move in the middle of whatever is going on.
  void let_time_pass() {
    const int target = world_.steps + dice_.below(30);
    dice_.percent(65) ? run_until([&] { return world_.steps >= target; }, 1s)
                      : run_until([] { return false; }, dice_.up_to(40s));
  }

  void make_a_move() {
    const int roll = dice_.below(100);
    if (roll < 27) return start_submit();
    if (roll < 40) return in_some_process("cancel", [&](Process& in, const Done& done) { cancel(in, "job", done); });
    if (roll < 52) return start_recovery(any_site(), dice_.percent(30));
    if (roll < 57) return start_daemon();
    if (roll < 60) return start_waiter();
    if (roll < 66) return terminate_a_submit();
    if (roll < 70) return processes_.at(dice_.below(processes_.size())).end("is killed");
    make_mischief(world_, witness_.facts, workload_);
  }

  int any_site() { return dice_.below(sites_); }

  Process& spawn(const char* command, int site) {
    const std::string name = fmt::format("{}{}/{}", command, processes_.size() + 1, site == 0 ? 'A' : 'B');
    const bool is_doomed = dice_.percent(kill_percent_);
    return processes_.emplace_back(world_, witness_, Party{name, site}, disks_.at(site),
                                   is_doomed ? std::optional(dice_.below(32)) : std::nullopt);
  }

  static Done exit_of(Process& process) {
    return [&process] { process.end("exits"); };
  }

  Process* daemon_at(int site) {
    return daemons_.at(site) && daemons_.at(site)->is_alive() ? daemons_.at(site) : nullptr;
  }

  void in_some_process(const char* command, const std::function<void(Process&, const Done&)>& begin) {
    const int site = any_site();
    if (daemon_at(site) && dice_.percent(50)) return begin(*daemon_at(site), [] {});
    Process& process = spawn(command, site);
    begin(process, exit_of(process));
  }

  Job any_job() {
    Job job{.ns = the_namespace, .id = "job", .job_digest = "job"};
    if (workload_.fixed_pod_name && dice_.percent(25)) job.id = "rival";
    if (!std::exchange(has_submitted_, true) && dice_.percent(10)) job.id.reset();
    job.settings_digest = dice_.percent(80) ? "the usual settings" : "other settings";
    if (dice_.percent(25)) job.rerun = dice_.percent(50) ? Rerun::failed : Rerun::finished;
    if (dice_.percent(15)) job.on_interrupt = OnInterrupt::rollback;
    if (dice_.percent(10)) job.use_gate = false;
    if (dice_.percent(10)) job.start_timeout = dice_.up_to(5s);
    return job;
  }

  void start_submit() {
    in_some_process("submit", [&](Process& process, const Done& done) {
      const bool is_daemon = &process == daemon_at(process.party.site);
      const Job job = any_job();
      auto terminate = submit(process, workload_, job, !is_daemon && dice_.percent(50), done);
      if (!is_daemon) latest_submit_ = {&process, std::move(terminate)};
    });
  }

  void terminate_a_submit() {
    const auto [process, terminate] = std::exchange(latest_submit_, {});
    if (!process || !process->is_alive()) return;
    world_.say(process->party.name, "gets SIGTERM");
    terminate();
  }

  void start_waiter() {
    Process& process = spawn("wait", any_site());
    wait(process, "job", exit_of(process));
  }

  void start_recovery(int site, bool deletes_orphans) {
    Process& process = spawn("recover", site);
    recover(process, deletes_orphans, exit_of(process));
  }

  void start_daemon() {
    const int site = any_site();
    daemons_.at(site) = &spawn("serve", site);
    all_daemons_.push_back(daemons_.at(site));
    serve(*daemons_.at(site), dice_.percent(30));
  }

  bool is_quiet() {
    return world_.agenda.now() >= world_.last_landing &&
           std::all_of(processes_.begin(), processes_.end(), [&](Process& one) {
             return !one.is_alive() || std::count(all_daemons_.begin(), all_daemons_.end(), &one);
           });
  }

  // A daemon that has lived through the faults is left to settle its journal by itself.
  void settle() {
    constexpr int most_passes = 4;
    stop_faults(world_);
    kill_percent_ = 0;
    for (Process& process : processes_) process.cancel_kill();
    world_.agenda.run_for(1s);  // a daemon whose commit has failed exits
    for (int pass = 0; pass < most_passes && !witness_.verdict(); ++pass) {
      for (int site = 0; site < sites_; ++site) {
        if (!daemon_at(site)) start_recovery(site, false);
      }
      const auto is_settled = [&] { return is_quiet() && !check_settled({world_.api, witness_.facts}); };
      for (Millis pause = 500ms; pause < 1min && !witness_.verdict(); pause *= 2) {
        if (is_settled()) return;
        world_.agenda.run_for(pause);
      }
    }
    witness_.judge(check_settled({world_.api, witness_.facts}));
    // A waiter is right to go on waiting for a driver that someone has broken.
    if (!is_quiet() && witness_.facts.tampered.empty()) witness_.judge("a command never ends");
  }

  World world_;
  Dice& dice_ = world_.dice;
  Witness witness_{world_};
  Controllers controllers_{world_, witness_};
  const Workload workload_ = Workload::roll(dice_);
  const int sites_ = dice_.percent(45) ? 2 : 1;
  int kill_percent_ = dice_.below(70);
  std::array<Disk, 2> disks_;
  std::deque<Process> processes_;
  std::array<Process*, 2> daemons_{};  // the latest at each site
  std::vector<Process*> all_daemons_;
  std::pair<Process*, std::function<void()>> latest_submit_;
  bool has_submitted_ = false;
};

}  // namespace

Run play(std::uint64_t seed, bool with_transcript, const std::function<Disk()>& new_disk) {
  return Schedule(seed, with_transcript, new_disk).play();
}

}  // namespace relight::sim

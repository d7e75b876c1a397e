#include "tests/sim/stage.hpp"

#include <algorithm>

#include "tests/sim/mischief.hpp"
#include "tests/sim/promises.hpp"

namespace relight::sim {

using namespace std::chrono_literals;

Process& Stage::spawn(const char* command, int site, std::optional<int> fatal_step) {
  is_used_.at(site) = true;
  const std::string name = fmt::format("{}{}/{}", command, processes.size() + 1, site == 0 ? 'A' : 'B');
  return processes.emplace_back(world, witness, Party{name, site}, disks_.at(site), fatal_step);
}

Process& Stage::start_daemon(int site, bool deletes_orphans, std::optional<int> fatal_step) {
  Process& daemon = *daemons_.emplace_back(&spawn("serve", site, fatal_step));
  serve(daemon, deletes_orphans);
  return daemon;
}

Process* Stage::daemon_at(int site) const {
  const auto found = std::find_if(daemons_.rbegin(), daemons_.rend(), [site](const Process* daemon) {
    return daemon->party.site == site && daemon->is_alive();
  });
  return found == daemons_.rend() ? nullptr : *found;
}

bool Stage::run_until(const std::function<bool()>& condition, Millis patience) {
  return world.agenda.run_until([&] { return witness.verdict() || condition(); }, patience);
}

void Stage::run_for(Millis time) {
  run_until([] { return false; }, time);
}

bool Stage::is_daemon(const Process& process) const { return std::ranges::count(daemons_, &process) > 0; }

bool Stage::is_quiet() const {
  const auto is_done = [this](const Process& process) { return !process.is_alive() || is_daemon(process); };
  return world.agenda.now() >= world.last_landing && std::all_of(processes.begin(), processes.end(), is_done);
}

// A waiter is right to go on waiting for a driver that someone has broken, and may own its row until its user gives up.
void Stage::kill_commands() {
  for (Process& process : processes) {
    if (!is_daemon(process)) process.end("is killed");
  }
}

// A daemon that has lived through the faults is left to settle its journal by itself. Otherwise there is a pass about
// every minute, since drivers end and creates land in between.
void Stage::settle() {
  constexpr int most_passes = 4;
  stop_faults(world);
  for (Process& process : processes) process.cancel_kill();
  run_for(3s);  // a daemon whose commit has failed exits
  for (int pass = 0; pass < most_passes && !witness.verdict(); ++pass) {
    if (pass == 2 && !witness.facts.tampered.empty()) kill_commands();
    for (const int site : {0, 1}) {
      if (!is_used_.at(site) || daemon_at(site)) continue;
      Process& process = spawn("recover", site);
      recover(process, false, exit_of(process));
    }
    for (Millis pause = 500ms; pause < 1min; pause *= 2) {
      if (is_quiet() && !check_settled({world.api, witness.facts})) return;
      run_for(pause);
    }
  }
  witness.judge(check_settled({world.api, witness.facts}));
  if (!is_quiet()) witness.judge("a command never ends");
}

Done exit_of(Process& process) {
  return [&process] { process.end("exits"); };
}

}  // namespace relight::sim

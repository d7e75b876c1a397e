#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/format.h>

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "tests/sim/schedule.hpp"

namespace {

struct Sweep {
  std::uint64_t first = 1;
  std::uint64_t count = 10'000;
  bool stops_at_first = false;
  std::optional<relight::sim::Subject> only;
};

// The steps and the seed of each schedule that shows one breach. The shortest is the one to read first.
using Finding = std::set<std::pair<int, std::uint64_t>>;

// One breach can have several causes.
void print_finding(const std::string& breach, const Finding& finding) {
  constexpr std::size_t most_seeds = 10;
  std::vector<std::uint64_t> seeds;
  for (const auto& [steps, seed] : finding) {
    if (seeds.size() < most_seeds) seeds.push_back(seed);
  }
  fmt::print("{} ({} times; --seed {})\n", breach, finding.size(), fmt::join(seeds, ", "));
}

int replay(std::uint64_t seed) {
  const relight::sim::Run run = relight::sim::play(seed, true);
  fmt::print("{}", run.transcript);
  return run.breach ? 1 : 0;
}

int sweep(const Sweep& wanted) {
  std::atomic<std::uint64_t> next = 0;
  std::mutex mutex;
  std::uint64_t played = 0;
  std::uint64_t steps = 0;
  std::map<std::string, Finding> findings;
  const auto work = [&] {
    for (std::uint64_t at = next++; at < wanted.count; at = next++) {
      if (wanted.only && relight::sim::subject_of(wanted.first + at) != wanted.only) continue;
      const relight::sim::Run run = relight::sim::play(wanted.first + at, false);
      const std::lock_guard guard(mutex);
      ++played;
      steps += run.steps;
      if (!run.breach) continue;
      findings[*run.breach].emplace(run.steps, wanted.first + at);
      if (wanted.stops_at_first) next = wanted.count;
    }
  };
  const auto began = std::chrono::steady_clock::now();
  {
    std::vector<std::jthread> threads(std::thread::hardware_concurrency());
    for (std::jthread& thread : threads) thread = std::jthread(work);
  }
  for (const auto& [breach, finding] : findings) print_finding(breach, finding);
  fmt::print("{} schedules, {} steps, {:.1f} s\n", played, steps,
             std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
  return findings.empty() ? 0 : 1;
}

}  // namespace

int main(int count, char** words) {
  CLI::App app("Runs Relight's engine against a model cluster, and checks its promises after every step.");
  Sweep wanted;
  std::optional<std::uint64_t> seed;
  app.add_option("--seed", seed, "Print this schedule's transcript");
  app.add_option("--schedules", wanted.count, "How many to play")->capture_default_str();
  app.add_option("--from", wanted.first, "The first seed")->capture_default_str();
  app.add_flag("--fail-fast", wanted.stops_at_first, "Stop at the first broken promise");
  using relight::sim::Subject;
  const std::map<std::string, Subject> subjects{{"submissions", Subject::submissions},
                                                {"queue", Subject::queue},
                                                {"applications", Subject::applications},
                                                {"leftovers", Subject::leftovers},
                                                {"clusters", Subject::clusters}};
  std::string only;
  app.add_option("--only", only, "Skip the seeds that are about anything else")->check(CLI::IsMember(subjects));
  CLI11_PARSE(app, count, words);
  if (!only.empty()) wanted.only = subjects.at(only);
  return seed ? replay(*seed) : sweep(wanted);
}

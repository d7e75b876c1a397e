#include <fmt/format.h>

#include "adapters/base/duration.hpp"
#include "adapters/base/log.hpp"
#include "adapters/base/text.hpp"
#include "adapters/cli/commands.hpp"
#include "adapters/cli/locate.hpp"
#include "adapters/cli/narrator.hpp"
#include "engine/run/cancel.hpp"
#include "engine/run/recovery.hpp"
#include "engine/run/wait.hpp"
#include "relight/record_json.hpp"

// The commands that drive submissions which already exist.
namespace relight::cli {
namespace {

void print_recovered(State before, const Outcome& outcome) {
  const Submission& record = outcome.record;
  const std::string change = before == record.state ? "" : fmt::format("{} -> ", name_of(before));
  fmt::print("{}\n",
             printable(fmt::format("{}/{}: {}{}: {}{}", record.ns, record.id, change, name_of(record.state),
                                   record.reason, outcome.unsettled ? "; not settled: " + *outcome.unsettled : "")));
}

Json recovered_json(State before, const Outcome& outcome) {
  Json entry = record_json(outcome.record);
  entry["previous_state"] = name_of(before);
  entry["unsettled"] = outcome.unsettled ? Json(*outcome.unsettled) : Json();
  return entry;
}

// The pod of an attempt that is over must not stand for a later attempt of its id.
bool names_an_ended_attempt(const Located& located) {
  return located.by_pod && is_final(located.record.state) && located.record.state != State::rolled_back;
}

}  // namespace

void recover(const Options& options) {
  const bool as_json = options.output == "json";
  Json entries = Json::array();
  RecoveryOptions recovering{.namespaces = options.namespaces, .on_warning = log::warning};
  if (options.resume_window) recovering.resume_window = parse_duration(*options.resume_window, "--resume-window");
  recovering.on_outcome = [&](State before, const Outcome& outcome) {
    as_json ? entries.push_back(recovered_json(before, outcome)) : print_recovered(before, outcome);
  };

  Session session(connection_for(options));
  Writer writer(session, journal_path(options.journal));
  std::optional<Recovery> recovery;
  const auto report = session.await<RecoveryReport>(
      [&](const Callback<RecoveryReport>& done) { recovery.emplace(writer.engine(), recovering, done).begin(); });

  if (as_json) fmt::print("{}\n", to_text(entries, 2));
  std::fflush(stdout);
  log::info(fmt::format("{} unfinished, {} updated, {} left to their live owners, {} passed over on other clusters",
                        report.checked, report.changed, report.with_live_owners, report.on_other_clusters));
  if (report.unsettled > 0) {
    throw Failure({Error::Kind::unsettled, fmt::format("{} could not be settled", report.unsettled)},
                  "Run `relight recover` again once the cause above is mended.");
  }
}

void cancel(const Options& options) {
  Session session(connection_for(options));
  const Located located = locate(options, session);
  Outcome outcome{located.record};
  if (!names_an_ended_attempt(located)) {
    Writer writer(session, journal_path(options.journal));
    outcome = session.await<Outcome>([&](const Callback<Outcome>& done) {
      cancel_submission(writer.engine(), identity_of(located.record), std::nullopt, done);
    });
  }
  const Submission& record = outcome.record;
  if (outcome.unsettled) throw unsettled_failure(outcome);
  if (options.output == "json") return fmt::print("{}\n", to_text(record_json(record), 2));
  fmt::print("{}/{}: {}{}\n", record.ns, printable(record.id), name_of(record.state),
             record.state == State::cancelled ? "" : " before the cancel, and left alone");
}

void wait(const Options& options) {
  Session session(connection_for(options));
  const Located located = locate(options, session);
  Narrator narrator(true);
  if (names_an_ended_attempt(located)) return narrator.conclude({located.record}, false);
  Writer writer(session, journal_path(options.journal));
  writer.handle_signals();
  const auto outcome = session.await<Outcome>([&](const Callback<Outcome>& done) {
    wait_for_submission(writer.engine(), identity_of(located.record), narrator.progress(), done);
  });
  narrator.conclude(outcome, false);
}

}  // namespace relight::cli

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <limits>

#include "adapters/app/source.hpp"
#include "adapters/cli/commands.hpp"
#include "adapters/cli/figures.hpp"
#include "adapters/cli/output.hpp"
#include "adapters/cli/row_printer.hpp"

namespace relight::cli {
namespace {

using Names = std::vector<std::string>;

Json cells_of_record(const Json& record) {
  const Json& duration = field(record, {"duration_ms"});
  const std::string& cause = text_field(record, {"cause"});
  return {record.at("accepted_at"),
          record.at("namespace"),
          record.at("id"),
          record.at("attempt"),
          record.at("app_name"),
          actor_of(record),
          record.at("state"),
          duration.is_null() ? "-" : short_duration(Millis(duration)),
          cause.empty() ? "-" : cause,
          record.at("reason")};
}

void list_submissions(const Flags& flags, app::Source& source) {
  const bool as_table = flags.output == "text";
  // clang-format off
  RowPrinter printer(flags.output, as_table
      ? Names{"ACCEPTED", "NAMESPACE", "ID", "ATTEMPT", "APPLICATION", "ACTOR", "STATE", "DURATION", "CAUSE", "REASON"}
      : Names{"id", "attempt", "cluster", "namespace", "app_name", "app_id", "driver_pod", "driver_pod_uid", "state",
              "reason", "exit_code", "origin", "actor", "proxy_user", "accepted_at", "released_at", "started_at",
              "ended_at", "recovered", "labels", "cause", "retryable", "error", "duration_ms", "core_seconds",
              "memory_gib_seconds", "executors", "actor_status", "kubernetes_user", "admitted_at"});
  // clang-format on
  source.list(flags.question(), flags.limit.value_or(std::numeric_limits<int>::max()), [&](const Json& record) {
    as_table ? printer.add_cells(cells_of_record(record)) : printer.add_object(record);
  });
  printer.finish();
}

constexpr std::array<const char*, 3> timings{"time_to_release", "time_to_start", "duration"};
constexpr std::array<const char*, 3> ranks{"p50", "p90", "p99"};

Json cells_of_group(const std::string& group, const Json& tally) {
  Json cells{group, tally.at("total")};
  std::int64_t unfinished = tally.at("total");
  for (const State state : {State::succeeded, State::failed, State::lost, State::rolled_back, State::cancelled})
    unfinished -= cells.emplace_back(field(tally, {"states", name_of(state)})).get<std::int64_t>();
  const Json& rate = tally.at("failure_rate");
  cells.insert(cells.end(), {unfinished, rate.is_null() ? "-" : fmt::format("{:.1f}%", rate.get<double>() * 100)});
  for (const char* time : timings) {
    Names percentiles;
    for (const Json& rank : tally.at(fmt::format("{}_ms", time))) percentiles.push_back(short_duration(Millis(rank)));
    cells.push_back(percentiles.empty() ? "-" : fmt::to_string(fmt::join(percentiles, " / ")));
  }
  for (const char* part : {"core_seconds", "memory_gib_seconds"})
    cells.push_back(tally.at(part).is_null() ? "-" : short_number(tally.at(part)));
  cells.push_back(tally.at("causes").empty() ? "-" : commonest_first(tally.at("causes")));
  return cells;
}

// A column keeps its place, so the first state is the last.
Names csv_columns(const std::string& group) {
  Names columns{group, "total"};
  columns.insert(columns.end(), state_names.begin() + 1, state_names.end());
  columns.emplace_back("failure_rate");
  for (const char* time : timings) {
    for (const char* rank : ranks) columns.push_back(fmt::format("{}_{}_ms", time, rank));
  }
  columns.insert(columns.end(), {"core_seconds", "memory_gib_seconds", "costed", "causes", "queued"});
  return columns;
}

Json flattened(Json tally) {
  tally.update(Json(tally["states"]));
  for (const char* time : timings) {
    for (const char* rank : ranks)
      tally[fmt::format("{}_{}_ms", time, rank)] = field(tally, {fmt::format("{}_ms", time), rank});
  }
  return tally;
}

Names table_columns(const std::string& choice) {
  std::string heading = choice == "app" ? "application" : choice;
  std::ranges::transform(heading, heading.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return {heading,
          "TOTAL",
          "SUCCEEDED",
          "FAILED",
          "LOST",
          "ROLLED BACK",
          "CANCELLED",
          "UNFINISHED",
          "FAILURE RATE",
          "TO RELEASE p50/90/99",
          "TO START p50/90/99",
          "DURATION p50/90/99",
          "CORE SECONDS",
          "GiB SECONDS",
          "CAUSES"};
}

void summarize(const Flags& flags, app::Source& source) {
  const std::string& by = flags.history.by;
  std::vector<Json> tallies = source.summarize(flags.question(), by);
  if (by == "day") std::reverse(tallies.begin(), tallies.end());
  if (flags.limit && std::ssize(tallies) > *flags.limit) tallies.resize(*flags.limit);

  const std::string key = by == "app" ? "app_name" : by;
  RowPrinter printer(flags.output, flags.output == "text" ? table_columns(by) : csv_columns(key));
  for (Json& tally : tallies) {
    const Json group = by == "day" ? Json(text_field(tally, {"begins_at"}).substr(0, 10)) : tally["group"];
    tally[key] = group;
    flags.output == "text"
        ? printer.add_cells(cells_of_group(group.is_null() ? "(none)" : group.get<std::string>(), tally))
        : printer.add_object(flags.output == "csv" ? flattened(tally) : tally);
  }
  printer.finish();
}

}  // namespace

void history(const Flags& flags) {
  const auto source = app::open_source(flags);
  flags.history.summary ? summarize(flags, *source) : list_submissions(flags, *source);
}

}  // namespace relight::cli

#include "adapters/cli/commands.hpp"

#include "adapters/app/audit.hpp"
#include "adapters/app/recovery.hpp"
#include "adapters/base/text.hpp"
#include "adapters/cli/progress_printer.hpp"
#include "relight/record_json.hpp"

namespace relight::cli {
namespace {

Json recovered_json(State before, const Outcome& outcome) {
  const auto text = [](const std::optional<std::string>& value) { return value ? Json(*value) : Json(); };
  Json entry = record_json(outcome.record);
  entry["previous_state"] = name_of(before);
  entry["unsettled"] = text(outcome.unsettled);
  entry["would_send"] = text(outcome.withheld);
  return entry;
}

}  // namespace

void recover(const Flags& flags) {
  const bool as_json = flags.output == "json";
  Json entries = Json::array();
  const auto on_outcome = [&](State before, const Outcome& outcome) {
    as_json ? entries.push_back(recovered_json(before, outcome))
            : print_out(printable(app::describe_recovery(before, outcome)) + "\n");
  };
  app::recover(flags, flags.recovery, on_outcome, [&] {
    if (as_json) print_json(entries);
    flush_out();
  });
}

void serve(const Flags& flags) { app::serve(flags, flags.recovery, flags.serve); }

void backup(const Flags& flags) { app::back_up(flags, flags.backup_file); }

void wait(const Flags& flags) {
  ProgressPrinter printer(true);
  printer.conclude(app::open_source(flags)->wait(flags.target, printer.progress()), false);
}

void logs(const Flags& flags) {
  app::open_source(flags)->read_log(flags.target, flags.log, [](std::string_view lines) {
    print_out(lines);
    flush_out();
  });
}

}  // namespace relight::cli

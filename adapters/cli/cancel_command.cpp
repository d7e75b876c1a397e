#include <fmt/format.h>

#include <algorithm>

#include "adapters/app/source.hpp"
#include "adapters/base/text.hpp"
#include "adapters/cli/commands.hpp"
#include "adapters/cli/output.hpp"

namespace relight::cli {
namespace {

app::CancelOrder order_of(const Flags& flags) {
  app::HistoryQuestion filter = flags.question();
  const bool has_filter = !filter.conditions.empty() || filter.recovered || filter.unfinished;
  if (has_filter == !flags.targets.empty())
    throw BadInput("give either ids, or filters such as --app or --unfinished; --dry-run shows what those match");
  filter.unfinished = true;
  return {flags.targets, has_filter ? std::optional(filter) : std::nullopt, flags.dry_run};
}

std::string line_for(const Json& record, bool dry_run) {
  const std::string& state = text_field(record, {"state"});
  const bool has_outcome = !field(record, {"ended_at"}).is_null() && state != "rolled_back";
  const char* remark = state == "cancelled" ? ""
                       : dry_run            ? (has_outcome ? ", and would be left alone" : ", and would be cancelled")
                       : text_field(record, {"origin"}) == resource_origin
                           ? " before the cancel, and no restart will follow"
                           : " before the cancel, and left alone";
  return fmt::format("{}/{}: {}{}\n", text_field(record, {"namespace"}), printable(text_field(record, {"id"})), state,
                     remark);
}

}  // namespace

void cancel(const Flags& flags) {
  const app::CancelOrder order = order_of(flags);
  Json records = Json::array();
  std::vector<Failure> failures;
  app::open_source(flags)->cancel(
      order, [&](const Json& record) { records.push_back(record); },
      [&](const Failure& failure) { failures.push_back(failure); });
  const bool is_one = order.targets.size() == 1;
  if (is_one && !failures.empty()) throw Failure(failures.front());
  if (flags.output == "json") {
    print_json(is_one ? records.front() : records);
  } else {
    for (const Json& record : records) print_out(line_for(record, order.dry_run));
    if (records.empty() && failures.empty()) print_out("Nothing unfinished matches.\n");
  }
  if (failures.empty()) return;
  flush_out();
  for (const Failure& failure : failures) print_failure(failure);
  throw Failure({std::ranges::min(failures, {}, &Failure::kind).kind,
                 fmt::format("{} of {} are not cancelled yet", failures.size(), failures.size() + records.size())});
}

}  // namespace relight::cli

#include <fmt/format.h>

#include <cmath>

#include "adapters/app/comparison.hpp"
#include "adapters/cli/commands.hpp"
#include "adapters/cli/figures.hpp"
#include "adapters/cli/output.hpp"

namespace relight::cli {
namespace {

using Differences = std::optional<std::vector<app::Difference>>;

Json differences_json(const Differences& differences) {
  if (!differences) return nullptr;
  Json shown = Json::object();
  for (const auto& [name, from, to] : *differences) shown[name] = {{"from", from}, {"to", to}};
  return shown;
}

std::vector<std::string> heading_of(const char* sign, const Json& record) {
  const auto text = [&](const char* key) { return text_field(record, {key}); };
  return {sign, fmt::format("{}/{} (attempt {})", text("namespace"), text("id"), to_text(record.at("attempt"))),
          text("accepted_at"), fmt::format("{}{}{}", text("state"), text("cause").empty() ? "" : ": ", text("cause"))};
}

Table changes_of(const app::Comparison& comparison) {
  Table changes;
  const auto add = [&](const char* sign, const std::string& name, const Json& value) {
    if (!value.is_null()) changes.push_back({sign, name, value.is_array() ? words_of(value) : text_field(value, {})});
  };
  for (const Differences& part : {comparison.job, comparison.settings}) {
    for (const auto& [name, from, to] : part.value_or(std::vector<app::Difference>())) {
      add("-", name, from);
      add("+", name, to);
    }
  }
  return changes;
}

Table figures_of(const app::Comparison& comparison) {
  Table figures{{"", "BASELINE", "RUN", "CHANGE"}};
  const auto add = [&](const char* name, const char* key, std::string (*show)(double)) {
    const Json& from = comparison.baseline.at(key);
    const Json& to = comparison.run.at(key);
    const auto cell = [&](const Json& value) { return value.is_null() ? "-" : show(value.get<double>()); };
    const bool has_ratio = from.is_number() && to.is_number() && from > 0;
    figures.push_back({name, cell(from), cell(to),
                       has_ratio ? fmt::format("{:+.0f}%", (to.get<double>() / from.get<double>() - 1) * 100) : ""});
  };
  add("Duration", "duration_ms", [](double time) { return short_duration(Millis(std::llround(time))); });
  add("Core seconds", "core_seconds", short_number);
  add("GiB seconds", "memory_gib_seconds", short_number);
  return figures;
}

void print_comparison(const app::Comparison& comparison) {
  print_table({heading_of("-", comparison.baseline), heading_of("+", comparison.run)});
  print_out("\n");
  const Table changes = changes_of(comparison);
  print_table(changes);
  if (!comparison.settings) {
    print_out(fmt::format("Not compared, since the journal lacks those of a run: {}settings\n",
                          comparison.job ? "" : "image, arguments, "));
  } else if (changes.empty()) {
    print_out("No difference in image, arguments or settings.\n");
  }
  if (!comparison.hidden.empty())
    print_table({{fmt::format("Hidden values, which may differ, are in: {}", fmt::join(comparison.hidden, ", "))}});
  print_out("\n");
  print_table(figures_of(comparison));
}

}  // namespace

void diff(const Flags& flags) {
  const app::Comparison comparison = app::compare(flags, flags.target, flags.baseline);
  if (flags.output != "json") return print_comparison(comparison);
  print_json({{"run", comparison.run},
              {"baseline", comparison.baseline},
              {"job", differences_json(comparison.job)},
              {"settings", differences_json(comparison.settings)},
              {"hidden", comparison.hidden}});
}

}  // namespace relight::cli

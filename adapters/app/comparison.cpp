#include "adapters/app/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "adapters/app/source.hpp"
#include "relight/history_json.hpp"
#include "relight/redaction.hpp"

namespace relight::app {
namespace {

// The last before the run, since what changed is what came after that. Failing that, the last of all.
Json last_success(Source& source, const Json& run) {
  constexpr int candidates = 1000;  // a daemon records the drivers that it finds as it starts in no order of time
  const auto accepted_at = [](const Json& record) { return text_field(record, {"accepted_at"}); };
  const std::string& ns = text_field(run, {"namespace"});
  const std::string& name = text_field(run, {"app_name"});
  for (const bool earlier : {true, false}) {
    HistoryQuestion question{{ns}, {{"state", "succeeded"}, {"app", glob_for_exactly(name)}}};
    if (const auto second = parse_timestamp(accepted_at(run)); earlier && second)
      question.conditions.emplace_back("until", format_timestamp(*second + std::chrono::seconds(1)));
    Json best;
    source.list(question, candidates, [&](const Json& other) {
      if (other.at("cluster") != run.at("cluster") || other.at("app_id") == run.at("app_id")) return;
      if (accepted_at(other) > accepted_at(best) && (!earlier || accepted_at(other) <= accepted_at(run))) best = other;
    });
    if (!best.is_null()) return source.story_of_start(best);
  }
  throw BadInput(fmt::format("no other run of the application \"{}\" has succeeded in {}; give a second ID", name, ns));
}

// Relight, Spark, an operator or a scheduler gives it a new value for each run.
bool names_the_run(std::string_view key) {
  constexpr auto keys = std::to_array<std::string_view>(
      {"spark.relight.id", "spark.app.id", "spark.app.submitTime", "spark.kubernetes.driver.pod.name",
       "spark.kubernetes.executor.podNamePrefix", "spark.ui.proxyBase"});
  constexpr auto labels =
      std::to_array<std::string_view>({".label.sparkoperator.k8s.io/submission-id", ".label.kyuubi-unique-tag",
                                       ".label.spark-app-tag", ".label.dolphinscheduler-label"});
  return std::ranges::count(keys, key) > 0 ||
         std::ranges::any_of(labels, [&](std::string_view label) { return key.ends_with(label); });
}

// Spark uploads each run's files to folders with random names.
Json without_upload_folders(const Json& value) {
  constexpr std::string_view opening = "/spark-upload-";
  constexpr std::size_t uuid_length = 36;
  if (!value.is_string()) return value;
  std::string text = value.get<std::string>();
  for (std::size_t at = text.find(opening); at != text.npos; at = text.find(opening, at + 1)) {
    if (text.find('/', at + 1) == at + opening.size() + uuid_length) text.erase(at + opening.size(), uuid_length);
  }
  return text;
}

std::vector<Difference> differences(const Json& before, const Json& after, const std::vector<std::string>& names,
                                    std::vector<std::string>& hidden) {
  std::vector<Difference> found;
  for (const std::string& name : names) {
    const Json& from = field(before, {name});
    const Json& to = field(after, {name});
    if (without_upload_folders(from) != without_upload_folders(to)) {
      found.push_back({name, from, to});
    } else if (std::find(to.begin(), to.end(), Json(redaction_mark)) != to.end()) {  // a text is a list of one
      hidden.push_back(name);
    }
  }
  return found;
}

std::vector<std::string> comparable_settings(const Json& before, const Json& after) {
  std::set<std::string> keys;
  for (const Json* settings : {&before, &after}) {
    for (const auto& setting : settings->items()) {
      if (!names_the_run(setting.key())) keys.insert(setting.key());
    }
  }
  return {keys.begin(), keys.end()};
}

}  // namespace

Comparison compare(const ConfigFlags& flags, const std::string& target, const std::optional<std::string>& baseline) {
  const auto source = open_source(flags);
  const Json run = describe(*source, flags, target);
  const Json other = baseline ? describe(*source, flags, *baseline) : last_success(*source, run);
  Comparison result{record_part_of(run), record_part_of(other)};
  if (!other.at("job").is_null() && !run.at("job").is_null())
    result.job = differences(other.at("job"), run.at("job"),
                             {"image", "main_resource", "main_class", "arguments", "local_files"}, result.hidden);
  const Json& before = field(other, {"job", "settings"});
  const Json& after = field(run, {"job", "settings"});
  if (!before.empty() && !after.empty())
    result.settings = differences(before, after, comparable_settings(before, after), result.hidden);
  return result;
}

}  // namespace relight::app

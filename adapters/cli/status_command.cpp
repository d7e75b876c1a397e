#include <fmt/format.h>

#include "adapters/app/source.hpp"
#include "adapters/cli/commands.hpp"
#include "adapters/cli/figures.hpp"
#include "adapters/cli/output.hpp"

namespace relight::cli {
namespace {

// "-" for null.
std::string cell_of(const Json& object, const char* key) {
  const Json& value = field(object, {key});
  return value.is_null() ? "-" : value.is_string() ? value.get<std::string>() : to_text(value);
}

std::string cause_of(const Json& story) {
  const std::string& cause = text_field(story, {"cause"});
  const Json& retryable = field(story, {"retryable"});
  return retryable.is_null() ? cause : fmt::format("{} ({}retryable)", cause, retryable == true ? "" : "not ");
}

std::string counts_of(const Json& executors) {
  const std::string lost = commonest_first(executors.at("lost"));
  return fmt::format("{} started, {} running, {} at the peak; {}{}", cell_of(executors, "started"),
                     cell_of(executors, "running"), cell_of(executors, "peak"),
                     lost.empty() ? "none lost" : "lost: " + lost,
                     executors.at("partial") == true ? "; nobody watched for part of the run" : "");
}

Table facts_of(const Json& story) {
  Table facts;
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) facts.push_back({name, value});
  };
  const auto text = [&](const char* key) { return text_field(story, {key}); };
  add("Submission:", fmt::format("{} (attempt {})", text("id"), cell_of(story, "attempt")));
  add("State:", fmt::format("{}: {}", text("state"), text("reason")));
  add("Cause:", cause_of(story));
  const std::string error = text("error");
  const std::size_t line_end = error.find('\n');
  add("Exception:", error.substr(0, line_end));
  if (line_end != error.npos) add("", error.substr(line_end + 1));
  add("Waiting for:", text("waiting_for"));
  add("Next:", text("next"));
  add("Spark UI:", text("spark_ui"));
  if (const Json& duration = field(story, {"duration_ms"}); !duration.is_null())
    add("Duration:", short_duration(Millis(duration)));
  if (const Json& executors = field(story, {"executors"}); !executors.is_null())
    add("Executors:", counts_of(executors));
  if (!field(story, {"core_seconds"}).is_null()) {
    add("Cost:", fmt::format("{} core-seconds, {} GiB-seconds", short_number(story.at("core_seconds")),
                             short_number(story.at("memory_gib_seconds"))));
  }
  add("Application:", fmt::format("{} ({})", text("app_name"), text("app_id")));
  add("Driver pod:", fmt::format("{}/{}", text("namespace"), text("driver_pod")));
  add("Cluster:", text("cluster"));
  add("Origin:", text("origin"));
  add("Actor:", actor_of(story));
  add("Kubernetes user:", text("kubernetes_user"));
  add("Proxy user:", text("proxy_user"));
  add("Labels:", words_of(field(story, {"labels"})));
  add("Image:", text_field(story, {"job", "image"}));
  add("Main resource:", text_field(story, {"job", "main_resource"}));
  add("Main class:", text_field(story, {"job", "main_class"}));
  add("Arguments:", words_of(field(story, {"job", "arguments"})));
  add("Uploads:", words_of(field(story, {"job", "uploads"})));
  return facts;
}

Table lost_executors_of(const Json& story) {
  Table lost{{"LOST EXECUTOR", "TIME", "CAUSE", "EXIT", "NODE"}};
  for (const Json& one : field(story, {"executors", "last_lost"})) {
    lost.push_back({cell_of(one, "executor"), cell_of(one, "at"), cell_of(one, "cause"), cell_of(one, "exit_code"),
                    cell_of(one, "node")});
  }
  return lost;
}

Table timeline_of(const Json& story) {
  Table timeline{{"TIME", "ATTEMPT", "ACTOR", "STATE", "REASON"}};
  for (const Json& entry : field(story, {"timeline"})) {
    timeline.push_back({cell_of(entry, "at"), cell_of(entry, "attempt"), cell_of(entry, "actor"),
                        cell_of(entry, "state"),
                        (entry.at("recovery") == true ? "(recovery) " : "") + cell_of(entry, "reason")});
  }
  return timeline;
}

Table objects_of(const Json& story) {
  Table objects{{"ATTEMPT", "KIND", "NAME", "UID"}};
  const auto add = [&](const Json& start) {
    for (const Json& object : field(start, {"objects"}))
      objects.push_back(
          {cell_of(start, "attempt"), cell_of(object, "kind"), cell_of(object, "name"), cell_of(object, "uid")});
  };
  bool is_among_starts = false;  // it is not, if only the cluster knows it
  for (const Json& start : field(story, {"starts"})) {
    add(start);
    is_among_starts |= start.at("app_id") == story.at("app_id");
  }
  if (!is_among_starts) add(story);
  return objects;
}

Table settings_of(const Json& story) {
  Table settings{{"SETTING", "VALUE"}};
  for (const auto& setting : field(story, {"job", "settings"}).items())
    settings.push_back({setting.key(), text_field(setting.value(), {})});
  return settings;
}

}  // namespace

void status(const Flags& flags) {
  const Json story = app::describe(*app::open_source(flags), flags, flags.target);
  if (flags.output == "json") return print_json(story);
  print_table(facts_of(story));
  for (const Table& table : {lost_executors_of(story), settings_of(story), objects_of(story), timeline_of(story)}) {
    if (table.size() == 1) continue;
    print_out("\n");
    print_table(table);
  }
}

}  // namespace relight::cli

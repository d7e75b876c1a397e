#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "adapters/base/log.hpp"
#include "adapters/cli/commands.hpp"
#include "adapters/cli/locate.hpp"
#include "relight/record_json.hpp"
#include "store/audit.hpp"

// The commands that only read, and need no cluster for what the journal knows.
namespace relight::cli {
namespace {

using Table = std::vector<std::vector<std::string>>;

struct Story {
  std::vector<std::pair<int, HistoryEntry>> timeline;  // with each entry's attempt
  Json details;
};

// An unfinished row is its id's latest. Any other may have been followed by an attempt from another journal.
Submission find_for_status(const Options& options) {
  const std::optional<Located> journaled = locate_in_journal(options);
  const bool cluster_chosen = options.kubeconfig || options.context;
  if (journaled && !is_final(journaled->record.state) && !cluster_chosen) return journaled->record;
  try {
    Session session(connection_for(options), journaled ? Reader::Retries::no : Reader::Retries::yes);
    return locate(options, session).record;
  } catch (const Failure& failure) {
    if (!journaled) throw;
    log::warning(fmt::format("this is the journal's word alone: {}", failure.what()));
  } catch (const BadInput&) {  // there is no cluster to ask, or it is another one
    if (!journaled || cluster_chosen) throw;
  }
  return journaled->record;
}

Story story_of(const Options& options, const Submission& record) {
  Story story;
  const std::filesystem::path path = journal_path(options.journal);
  if (!std::filesystem::exists(path)) return story;
  store::Audit audit(path);
  auto starts = audit.find({.cluster = record.cluster, .namespaces = {record.ns}, .id = record.id});
  std::reverse(starts.begin(), starts.end());
  for (const Submission& start : starts) {
    for (HistoryEntry& entry : audit.timeline(start.row)) story.timeline.emplace_back(start.attempt, std::move(entry));
  }
  if (record.row != 0) story.details = audit.details(record.row);
  return story;
}

Json status_json(const Submission& record, const Story& story) {
  Json status = record_json(record);
  status["job"] = story.details;
  status["objects"] = Json::array();
  for (const ObjectRecord& object : record.objects) {
    status["objects"].push_back(
        {{"kind", object.kind}, {"name", object.name}, {"uid", object.uid.empty() ? Json() : Json(object.uid)}});
  }
  status["timeline"] = Json::array();
  for (const auto& [attempt, entry] : story.timeline) {
    status["timeline"].push_back({{"at", format_timestamp(entry.at)},
                                  {"attempt", attempt},
                                  {"state", name_of(entry.state)},
                                  {"actor", entry.actor},
                                  {"reason", entry.reason}});
  }
  return status;
}

void print_status(const Submission& record, const Story& story) {
  Table facts{{"Submission:", fmt::format("{} (attempt {})", record.id, record.attempt)},
              {"Application:", fmt::format("{} ({})", record.app_name, record.app_id)},
              {"Driver pod:", fmt::format("{}/{}", record.ns, record.pod_name)},
              {"State:", fmt::format("{}: {}", name_of(record.state), record.reason)}};
  if (record.row != 0 && needs_owner(record) && !record.owner_alive) {
    facts.push_back({"Next:", "no process owns it; run `relight recover`"});
  }
  print_table(facts);
  if (story.timeline.empty()) return;

  Table timeline{{"TIME", "ATTEMPT", "ACTOR", "STATE", "REASON"}};
  for (const auto& [attempt, entry] : story.timeline) {
    timeline.push_back({format_timestamp(entry.at), std::to_string(attempt), entry.actor,
                        std::string(name_of(entry.state)), entry.reason});
  }
  fmt::print("\n");
  print_table(timeline);
}

// A page at a time, so that neither memory nor a reader's hold on the log grows with the journal.
void for_each_page(const Options& options, store::Audit& audit,
                   const std::function<void(const std::vector<Submission>&)>& use) {
  constexpr int page_size = 1000;
  Query query{.namespaces = options.namespaces};
  for (int left = options.limit.value_or(std::numeric_limits<int>::max()); left > 0; left -= page_size) {
    query.limit = std::min(left, page_size);
    const std::vector<Submission> page = audit.find(query);
    if (page.empty()) return;
    use(page);
    query.before_row = page.back().row;
  }
}

void print_history_page(const std::vector<Submission>& page) {
  Table table{{"ACCEPTED", "NAMESPACE", "ID", "ATTEMPT", "APPLICATION", "STATE"}};
  for (const Submission& record : page) {
    table.push_back({format_timestamp(record.accepted_at), record.ns, record.id, std::to_string(record.attempt),
                     record.app_name, std::string(name_of(record.state))});
  }
  print_table(table);
}

}  // namespace

void status(const Options& options) {
  const Submission record = find_for_status(options);
  const Story story = story_of(options, record);
  if (options.output == "json") return fmt::print("{}\n", to_text(status_json(record, story), 2));
  print_status(record, story);
}

void history(const Options& options) {
  store::Audit audit(journal_path(options.journal));
  if (options.output != "json") return for_each_page(options, audit, print_history_page);
  const char* separator = "\n";
  fmt::print("[");
  for_each_page(options, audit, [&](const std::vector<Submission>& page) {
    for (const Submission& record : page)
      fmt::print("{}{}", std::exchange(separator, ",\n"), to_text(record_json(record)));
  });
  fmt::print("\n]\n");
}

}  // namespace relight::cli

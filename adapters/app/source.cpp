#include "adapters/app/source.hpp"

#include <algorithm>
#include <limits>

#include "adapters/app/audit.hpp"
#include "adapters/app/target.hpp"
#include "adapters/base/history_filter.hpp"
#include "adapters/base/target.hpp"
#include "relight/history_json.hpp"

namespace relight::app {
namespace {

class LocalSource : public Source {
 public:
  explicit LocalSource(const ConfigFlags& flags) : flags_(flags) {}

  void list(const HistoryQuestion& question, int limit, const OnRecord& on_record) override {
    for_each_row(question.filter(), limit, [&](const Submission& record) { on_record(record_json(record)); });
  }

  std::vector<Json> summarize(const HistoryQuestion& question, const std::string& by) override {
    const HistoryFilter filter = question.filter();
    const Grouping grouping = parse_grouping(by, "--by", true);
    std::vector<Json> groups;
    for (const Tally& tally : open_history(flags_)->summarize(filter, grouping))
      groups.push_back(tally_json(tally, grouping.by));
    return groups;
  }

  Json story(const std::string& target, bool is_guess) override {
    return story_json(find_story(flags_, target, is_guess));
  }

  Json story_of_start(const Json& record) override {
    const auto history = open_history(flags_);
    const std::vector<Submission> rows = history->find({.cluster = text_field(record, {"cluster"}),
                                                        .namespaces = {text_field(record, {"namespace"})},
                                                        .id = text_field(record, {"id"}),
                                                        .app_id = text_field(record, {"app_id"})});
    return story_json(history->story(rows.at(0), wall_time()));
  }

  void cancel(const CancelOrder& order, const OnRecord& on_record,
              const std::function<void(const Failure&)>& on_failure) override {
    Session session(connection_for(flags_));
    std::vector<Located> found;
    for (const std::string& target : order.targets) found.push_back(locate(flags_, target, session));
    if (order.filter) {
      HistoryFilter filter = order.filter->filter();
      filter.cluster = session.cluster;
      for_each_row(filter, std::numeric_limits<int>::max(), [&](const Submission& record) {
        found.push_back({record, true});
      });
    }
    if (order.dry_run)
      return void(std::ranges::for_each(found, [&](const Located& one) { on_record(record_json(one.record)); }));
    for (const Result<Outcome>& outcome : cancel_located(flags_, session, found)) {
      if (!outcome)
        on_failure(Failure(outcome.error()));
      else
        outcome->unsettled ? on_failure(unsettled_failure(*outcome)) : on_record(record_json(outcome->record));
    }
  }

  Outcome wait(const std::string& target, const Progress& progress) override {
    return app::wait(flags_, target, progress);
  }

  void read_log(const std::string& target, const LogFlags& wanted, const OnText& on_text) override {
    app::read_log(flags_, target, wanted, on_text);
  }

 private:
  // A page at a time, so that neither memory nor a reader's hold on the log grows with the journal.
  void for_each_row(const HistoryFilter& filter, int limit, const std::function<void(const Submission&)>& use) const {
    constexpr int page_size = 1000;
    const auto history = open_history(flags_);
    std::optional<std::int64_t> before_row;
    for (int left = limit; left > 0; left -= page_size) {
      const std::vector<Submission> page = history->page(filter, std::min(left, page_size), before_row);
      std::ranges::for_each(page, use);
      if (page.size() < page_size) return;
      before_row = page.back().row;
    }
  }

  const ConfigFlags& flags_;
};

std::optional<std::string> server_of(const ConfigFlags& flags) {
  if (flags.server && flags.journal) throw BadInput("give only one of --server and --journal");
  return flags.server || flags.journal ? flags.server : Environment::of_process().get("RELIGHT_SERVER");
}

}  // namespace

HistoryFilter HistoryQuestion::filter() const {
  std::ranges::for_each(namespaces, check_namespace);
  HistoryFilter parsed{.namespaces = namespaces, .recovered = recovered, .unfinished = unfinished};
  const Instant now = wall_time();
  for (const auto& [name, text] : conditions) add_condition(parsed, name, text, now, "--");
  return parsed;
}

std::unique_ptr<Source> open_source(const ConfigFlags& flags) {
  if (const auto url = server_of(flags)) return open_daemon(flags, *url, flags.server ? "--server" : "RELIGHT_SERVER");
  return std::make_unique<LocalSource>(flags);
}

Json describe(Source& source, const ConfigFlags& flags, const std::string& target) {
  constexpr int recent_runs = 100;
  constexpr std::size_t longest_name = 253;
  std::vector<Json> runs;
  const bool has_history = server_of(flags) || std::filesystem::exists(journal_path(flags.journal));
  if (has_history && !target.empty() && target.size() <= longest_name) {
    source.list({flags.namespaces, {{"app", glob_for_exactly(target)}}}, recent_runs,
                [&](const Json& record) { runs.push_back(record); });
  }
  try {
    return source.story(target, !runs.empty());
  } catch (const UnknownTarget&) {
    if (runs.empty()) throw;
  }
  std::set<std::string> namespaces;
  for (const Json& run : runs) namespaces.insert(text_field(run, {"namespace"}));
  require_one_namespace(namespaces, target);
  return source.story_of_start(runs.front());
}

std::string glob_for_exactly(const std::string& name) {
  std::string glob;
  for (const char letter : name)
    glob += letter == '*' || letter == '?' || letter == '[' ? std::string{'[', letter, ']'} : std::string{letter};
  return glob;
}

}  // namespace relight::app

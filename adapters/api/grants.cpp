#include "adapters/api/grants.hpp"

#include <algorithm>
#include <utility>

namespace relight::api {
namespace {

// Calls back once, at the first failure or the last answer.
struct Tallying {
  std::vector<Grant> grants;
  Callback<std::vector<Grant>> done;
  std::size_t unanswered = 1;

  void count(const Result<void>& answer) {
    if (done && !answer) std::exchange(done, nullptr)(tl::unexpected(answer.error()));
    if (done && --unanswered == 0) std::exchange(done, nullptr)(std::move(grants));
  }
};

// Adds to the grants that are not yet everywhere. The namespace "" stands for the whole cluster.
void review_in(const std::vector<std::string>& namespaces, Reviews& reviews, const Subject& subject,
               const std::vector<Permission>& permissions, std::vector<Grant> grants,
               Callback<std::vector<Grant>> done) {
  const auto tallying = std::make_shared<Tallying>(Tallying{std::move(grants), std::move(done)});
  for (std::size_t at = 0; at < permissions.size(); ++at) {
    for (const std::string& ns : namespaces) {
      if (tallying->grants[at].is_everywhere) break;
      ++tallying->unanswered;
      reviews.allows(subject, permissions[at], ns, namespaces.size() > 1,
                     [tallying, at, ns](const Result<bool>& allowed) {
                       if (allowed == true && ns.empty()) tallying->grants[at].is_everywhere = true;
                       if (allowed == true) tallying->grants[at].namespaces.insert(ns);
                       tallying->count(allowed.map([](bool /*either*/) {}));
                     });
    }
  }
  tallying->count({});
}

class CallersHistory : public HistoryReader {
 public:
  CallersHistory(Grant logs, std::vector<std::string> namespaces, HistoryReader& history)
      : logs_(std::move(logs)), namespaces_(std::move(namespaces)), history_(history) {}

  std::vector<Submission> find(Query query) override { return shown(history_.find(narrowed(std::move(query)))); }
  std::vector<Submission> page(HistoryFilter filter, int limit, std::optional<std::int64_t> before_row) override {
    return shown(history_.page(narrowed(std::move(filter)), limit, before_row));
  }
  std::vector<Tally> summarize(HistoryFilter filter, Grouping grouping) override {
    return history_.summarize(narrowed(std::move(filter)), std::move(grouping));
  }
  // Only a row that has ended has an exception, and no concern has.
  std::vector<Concern> concerns(HistoryFilter filter, Instant now, int limit) override {
    return history_.concerns(narrowed(std::move(filter)), now, limit);
  }
  Story story(const Submission& record, Instant now) override {
    Story story = history_.story(record, now);
    story.record = as_seen_with(logs_, std::move(story.record));
    for (Start& start : story.starts) start.record = as_seen_with(logs_, std::move(start.record));
    return story;
  }
  std::vector<std::string> namespaces() override {
    return narrowed(Query{.namespaces = history_.namespaces()}).namespaces;
  }
  std::string kept_log(std::int64_t row) override {
    const std::vector<Submission> rows = find({.row = row});
    return !rows.empty() && logs_.covers(rows.front().ns) ? history_.kept_log(row) : "";
  }

 private:
  template <class Asked>
  Asked narrowed(Asked asked) const {
    const Grant visible{namespaces_.empty(), {namespaces_.begin(), namespaces_.end()}};
    asked.namespaces = covered_by(visible, visible, asked.namespaces);
    return asked;
  }

  std::vector<Submission> shown(std::vector<Submission> rows) const {
    for (Submission& row : rows) row = as_seen_with(logs_, std::move(row));
    return rows;
  }

  const Grant logs_;
  const std::vector<std::string> namespaces_;
  HistoryReader& history_;
};

}  // namespace

// "/api/v1/namespaces/etl/pods", or "/apis/GROUP/VERSION/namespaces/etl/PLURAL".
Permission permission::to_create_in(const std::string& collection) {
  constexpr std::string_view of_groups = "/apis/";
  const std::string rest = collection.starts_with(of_groups) ? collection.substr(of_groups.size()) : "";
  return {"create", collection.substr(collection.rfind('/') + 1), rest.substr(0, rest.find('/'))};
}

void find_grants(Reviews& reviews, Backend& backend, const Subject& subject, const std::vector<Permission>& permissions,
                 const std::vector<std::string>& namespaces, Callback<std::vector<Grant>> done) {
  std::vector<Grant> none(permissions.size(), {.is_everywhere = false});
  if (!namespaces.empty())
    return review_in(namespaces, reviews, subject, permissions, std::move(none), std::move(done));
  review_in({""}, reviews, subject, permissions, std::move(none),
            [=, &reviews, &backend](const Result<std::vector<Grant>>& grants) {
              if (!grants || std::ranges::all_of(*grants, &Grant::is_everywhere)) return done(grants);
              backend.list_namespaces([=, &reviews](const Result<std::vector<std::string>>& known) {
                known ? review_in(*known, reviews, subject, permissions, *grants, done)
                      : done(tl::unexpected(known.error()));
              });
            });
}

std::vector<std::string> covered_by(const Grant& one, const Grant& other, const std::vector<std::string>& namespaces) {
  constexpr const char* no_namespace = "-";
  if (one.is_everywhere || other.is_everywhere) return namespaces;
  std::set<std::string> covered = one.namespaces;
  covered.insert(other.namespaces.begin(), other.namespaces.end());
  if (!namespaces.empty())
    std::erase_if(covered, [&](const std::string& ns) { return std::ranges::count(namespaces, ns) == 0; });
  if (covered.empty()) return {no_namespace};
  return {covered.begin(), covered.end()};
}

Submission as_seen_with(const Grant& logs, Submission record) {
  if (is_final(record.state) && !logs.covers(record.ns)) record.state.as<Ended>().error.clear();
  return record;
}

std::unique_ptr<HistoryReader> as_seen_with(Grant logs, std::vector<std::string> namespaces, HistoryReader& history) {
  return std::make_unique<CallersHistory>(std::move(logs), std::move(namespaces), history);
}

}  // namespace relight::api

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "adapters/app/failure.hpp"
#include "adapters/app/flags.hpp"
#include "engine/submission/flows/active_submissions.hpp"
#include "relight/history.hpp"

namespace relight::app {

// History's filters, as they were given.
struct HistoryQuestion {
  std::vector<std::string> namespaces;
  std::vector<std::pair<std::string, std::string>> conditions;  // each filter's name and text
  bool recovered = false;
  bool unfinished = false;

  // Throws BadInput.
  HistoryFilter filter() const;
};

// Nothing is known by that id or name.
struct UnknownTarget : BadInput {
  using BadInput::BadInput;
};

struct CancelOrder {
  std::vector<std::string> targets;
  std::optional<HistoryQuestion> filter;  // instead: whatever is unfinished and matches
  bool dry_run = false;
};

// Where a command's answers come from: the journal and the cluster, or with --server a daemon. Records and stories are
// in their public JSON, which is all that a daemon tells, so both print alike. These throw BadInput or Failure.
class Source {
 public:
  using OnRecord = std::function<void(const Json&)>;
  using OnText = std::function<void(std::string_view lines)>;

  virtual ~Source() = default;
  // Newest first.
  virtual void list(const HistoryQuestion& question, int limit, const OnRecord& on_record) = 0;
  // In order of their names, or with `day` of their times.
  virtual std::vector<Json> summarize(const HistoryQuestion& question, const std::string& by) = 0;
  // With `is_guess` it waits for no cluster, since the target may well be an application's name.
  virtual Json story(const std::string& target, bool is_guess) = 0;
  virtual Json story_of_start(const Json& record) = 0;
  // It finds them all before it cancels any. A dry run reports each as it is.
  virtual void cancel(const CancelOrder& order, const OnRecord& on_record,
                      const std::function<void(const Failure&)>& on_failure) = 0;
  virtual Outcome wait(const std::string& target, const Progress& progress) = 0;
  virtual void read_log(const std::string& target, const LogFlags& wanted, const OnText& on_text) = 0;
};

// The flags must outlive it.
std::unique_ptr<Source> open_source(const ConfigFlags& flags);
std::unique_ptr<Source> open_daemon(const ConfigFlags& flags, const std::string& url, const char* origin);

// The target may also be an application's name, which means its latest run.
Json describe(Source& source, const ConfigFlags& flags, const std::string& target);

std::string glob_for_exactly(const std::string& name);

}  // namespace relight::app

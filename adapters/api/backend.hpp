#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "adapters/http/server.hpp"
#include "adapters/spark/application.hpp"
#include "relight/error.hpp"
#include "relight/history.hpp"

namespace relight::api {

struct ParsedSubmit {
  spark::Application application;
  std::string id;  // the job's own, or one that was made up for it
  bool dry_run = false;
  std::string actor, kubernetes_user;
  std::set<std::string> collections;  // in which its plan creates objects
  std::optional<Plan> first_plan;     // what checking the request has rendered, if that is all of attempt 1
};

// Where a submit or a cancel has left a submission.
struct SubmissionResult {
  Submission record;
  std::optional<std::string> unsettled;
  bool is_repeat = false;
  int refused_with = 0;  // the API server's status, if that is why it was rolled back
  bool pod_refused = false;
  std::string waiting_for;  // if it is queued, and that is known
};

// A valid request to a history route. It runs, and writes its JSON, off the loop.
using HistoryCall = std::function<http::Response(HistoryReader&)>;

struct LogQuery {
  std::int64_t tail = 0;                 // in lines
  std::optional<std::int64_t> executor;  // nothing for the driver
};

struct LogAnswer {
  enum class From { nowhere, pod, journal };
  From from = From::nowhere;
  std::string text;  // scrubbed; or why there is no log
};

// What the routes need of the engine and the journal, which this folder may not include.
class Backend {
 public:
  virtual ~Backend() = default;
  // These two call back once what they report is on disk. A dry run's record is not, and stays `accepted`.
  virtual void submit(ParsedSubmit parsed, Callback<SubmissionResult> done) = 0;
  // Nothing if neither the journal nor the cluster knows the id.
  virtual void cancel(const std::string& ns, const std::string& id, const std::string& actor,
                      Callback<std::optional<SubmissionResult>> done) = 0;
  // Of this daemon's cluster.
  virtual void find(Query query, Callback<std::vector<Submission>> done) = 0;
  virtual void list_namespaces(Callback<std::vector<std::string>> done) = 0;
  virtual void count(Callback<Census> done) = 0;
  // Within a bounded time, and holding up none of the above.
  virtual void read_history(HistoryCall call, Callback<http::Response> done) = 0;
  virtual void read_log(const Submission& record, const LogQuery& query, Callback<LogAnswer> done) = 0;

  virtual bool is_ready() const = 0;
  // Fails while another process is stuck inside a commit, which keeps every writer waiting.
  virtual Result<void> check_write_lock() const = 0;
  // Fails for good once a commit has failed.
  virtual Result<void> check_journal() const = 0;
};

}  // namespace relight::api

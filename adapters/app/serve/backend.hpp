#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>

#include "adapters/api/backend.hpp"
#include "adapters/api/metrics.hpp"
#include "adapters/app/serve/log_reader.hpp"
#include "adapters/app/serve/poller.hpp"
#include "adapters/app/session.hpp"
#include "engine/runtime/manager.hpp"
#include "engine/submission/flows/submitter.hpp"
#include "store/audit.hpp"
#include "store/lock_file.hpp"

namespace relight::app {

// The daemon's engine, as the HTTP API sees it.
class DaemonBackend : public api::Backend {
 public:
  DaemonBackend(Session& session, const std::filesystem::path& journal, api::Metrics& metrics);

  void submit(api::ParsedSubmit parsed, Callback<api::SubmissionResult> done) override;
  void cancel(const std::string& ns, const std::string& id, const std::string& actor,
              Callback<std::optional<api::SubmissionResult>> done) override;
  void find(Query query, Callback<std::vector<Submission>> done) override;
  void list_namespaces(Callback<std::vector<std::string>> done) override;
  void count(Callback<Census> done) override;
  void read_history(api::HistoryCall call, Callback<http::Response> done) override;
  void read_log(const Submission& record, const api::LogQuery& query, Callback<api::LogAnswer> done) override {
    logs_.read(record, query, std::move(done));
  }
  bool is_ready() const override { return manager_.is_ready(); }
  Result<void> check_write_lock() const override { return write_lock_; }
  Result<void> check_journal() const override;

  Manager& manager() { return manager_; }
  Engine& engine() { return engine_; }

 private:
  struct SubmitCall {
    std::optional<Submitter> submitter;
    Subscription removal;  // on a later turn, since the submitter reports its own end
  };

  void on_write_lock(const Result<void>& lock);

  Session& session_;
  std::unique_ptr<Cluster> cluster_;
  std::unique_ptr<Journal> journal_;
  store::Audit audit_;
  store::LockFile locks_;
  Result<void> write_lock_;
  Poller<void> write_lock_poller_;  // notices a stall even while the daemon has nothing to write
  store::Audit history_;
  WorkerThread journal_thread_;
  WorkerThread audit_thread_;    // so that no lookup delays a commit
  WorkerThread history_thread_;  // so that no search of history delays a lookup or the metrics
  LogReader logs_;
  Engine engine_;
  Manager manager_;
  std::uint64_t last_call_ = 0;
  std::map<std::uint64_t, SubmitCall> calls_;
};

}  // namespace relight::app

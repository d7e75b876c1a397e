#pragma once

#include <optional>
#include <string>
#include <vector>

#include "adapters/app/flags.hpp"
#include "adapters/app/source.hpp"

namespace relight::cli {

struct HistoryFlags : app::HistoryQuestion {
  bool summary = false;
  std::string by = "app";
};

struct Flags : app::ConfigFlags {
  std::string output = "text";
  std::string target;
  std::vector<std::string> targets;  // of `cancel`
  bool dry_run = false;              // likewise
  std::optional<std::string> baseline;
  std::string service_account = "default";
  std::optional<int> limit;
  std::string statement;
  std::string backup_file;
  HistoryFlags history;
  app::LogFlags log;
  app::RecoveryFlags recovery;
  app::ApplyFlags apply;
  app::ServeFlags serve;

  app::HistoryQuestion question() const {
    return {namespaces, history.conditions, history.recovered, history.unfinished};
  }
};

// Each returns if it succeeds, and otherwise throws BadInput, JournalError or Failure.
void submit(const std::vector<std::string>& words);
void apply(const Flags& flags);
void recover(const Flags& flags);
void serve(const Flags& flags);
void cancel(const Flags& flags);
void wait(const Flags& flags);
void logs(const Flags& flags);
void doctor(const Flags& flags);
void status(const Flags& flags);
void diff(const Flags& flags);
void history(const Flags& flags);
void sql(const Flags& flags);
void backup(const Flags& flags);

}  // namespace relight::cli

#include "engine/run/journal_queue.hpp"

namespace relight {

void JournalQueue::commit(Change change, Callback<CommitResult> done) {
  changes_.push_back(std::move(change));
  callbacks_.push_back(std::move(done));
  flush();
}

void JournalQueue::find(Query query, Callback<std::vector<Submission>> done) {
  read<std::vector<Submission>>([query = std::move(query)](Journal& journal) { return journal.find(query); },
                                std::move(done));
}

void JournalQueue::find_first(Query query, Callback<std::optional<Submission>> done) {
  query.limit = 1;
  const auto first = [query = std::move(query)](Journal& journal) {
    std::vector<Submission> rows = journal.find(query);
    return rows.empty() ? std::nullopt : std::optional(std::move(rows.front()));
  };
  read<std::optional<Submission>>(first, std::move(done));
}

void JournalQueue::flush() {
  if (flushing_ || changes_.empty()) return;
  flushing_ = true;
  auto write = [changes = std::exchange(changes_, {}), failure = failure_](Journal& journal) {
    if (failure) throw JournalError(failure->message);
    return journal.commit(changes);
  };
  auto report = [this, callbacks = std::exchange(callbacks_, {})](Result<std::vector<CommitResult>> results) {
    if (results) {
      truncate_log_soon();
    } else {
      failure_ = results.error();
    }
    for (std::size_t index = 0; index < callbacks.size(); ++index) {
      callbacks[index](results ? Result<CommitResult>(std::move(results->at(index))) : tl::unexpected(results.error()));
    }
    flushing_ = false;
    flush();
  };
  read<std::vector<CommitResult>>(std::move(write), std::move(report));
}

// An erased plan lingers in the log. A process that exits sooner empties it as it closes the journal.
void JournalQueue::truncate_log_soon() {
  constexpr Millis linger = std::chrono::seconds(10);
  if (truncation_) return;
  truncation_ = clock_.after(linger, [this] {
    truncation_.reset();
    if (failure_) return;
    read<bool>(&Journal::truncate_log, [this](const Result<bool>& emptied) {
      if (emptied && !*emptied) truncate_log_soon();
    });
  });
}

}  // namespace relight

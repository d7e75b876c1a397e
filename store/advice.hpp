#pragma once

#include "relight/history.hpp"

// What the journal alone can say about a submission's prospects. `latest` is the last line of its history.
namespace relight::store {

Advice advise(const Submission& record, const HistoryEntry& latest, Instant now);

// Whether it has stopped short of running, or of ending, for longer than is usual or for a known cause.
bool is_stuck(const Submission& record, const HistoryEntry& latest, Instant now);

}  // namespace relight::store

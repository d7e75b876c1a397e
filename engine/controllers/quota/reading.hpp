#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "relight/journal.hpp"

namespace relight::quota {

struct Question {
  std::string cluster, ns;
  Instant on_server;
  Instant released_since;
  std::vector<std::int64_t> asking;    // the rows that this process is at work on
  std::vector<std::string> reserving;  // application ids
};

struct Placed {
  Submission row;
  int position = 0;
};

// What the journal has of one namespace's queue. Only `behind` costs more as the queue grows.
struct Reading {
  std::optional<Submission> first;  // of those that anyone will admit
  std::vector<Placed> behind;       // the others that are asking, or whose pod exists already
  std::vector<Submission> overdue;  // some of them
  std::vector<Submission> admitted;
  std::map<std::string, int> executors_started;
};

// Call it on the worker.
Reading read_queue(Journal& journal, const Question& question);

}  // namespace relight::quota

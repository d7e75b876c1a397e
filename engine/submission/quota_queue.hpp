#pragma once

#include <functional>
#include <string>

#include "relight/submission.hpp"

namespace relight {

// Where a queued submission stands.
struct Turn {
  enum class Kind {
    undecided,
    wait,
    ask_server,  // it is first, and fits as far as is known
    go,
    never,
  };
  Kind kind = Kind::undecided;
  Cause why;         // for `wait` and `never`
  int position = 0;  // from 1

  bool is_called() const { return kind == Kind::ask_server || kind == Kind::go; }
  bool operator==(const Turn&) const = default;
};

// The controller of quotas, as submissions and resources see it. In a process that admits nothing these are empty.
struct QuotaQueue {
  // Whether a new submission that may wait has to join that namespace's queue. It calls back within seconds.
  std::function<void(const std::string& ns, std::function<void(bool)>)> is_needed;
  // The machine that asks is woken when the answer changes.
  std::function<Turn(const Submission&)> turn_of;
  // The API server has said no to a submission whose turn it was.
  std::function<void(const Submission&, const Cause&)> on_refused;
  // Set by the controller of resources, which alone runs their rows. It is told when one's turn has changed.
  std::function<void(const Submission&)> on_resources_turn;

  QuotaQueue* if_running() { return turn_of ? this : nullptr; }
};

}  // namespace relight

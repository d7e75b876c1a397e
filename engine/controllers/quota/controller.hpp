#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/controllers/quota/ledger.hpp"
#include "engine/controllers/quota/reading.hpp"
#include "engine/runtime/manager.hpp"
#include "engine/submission/flows/engine.hpp"

namespace relight::quota {

// Says whose turn it is in each namespace's queue for quota. The queue itself is the journal's `queued` rows, and what
// a row does with its turn is engine/submission/queue.cpp.
class Controller {
 public:
  struct Options {
    // A command admits only its own submissions. A daemon also takes up the rows of requests and resources.
    bool is_daemon = false;
    std::vector<std::string> namespaces;  // a daemon's; none means all
    std::function<void(State before, const Outcome&)> on_outcome = [](State, const Outcome&) {};
  };

  Controller(Manager& manager, Engine& engine, Options options);
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  ~Controller() { engine_.quota_queue = {}; }

 private:
  // A row that is first, or that a machine has asked about.
  struct Waiter {
    Turn turn;
    Millis told_at{0};
    std::optional<Cause> refusal;  // the API server's latest
    int refusals = 0;
    Millis retry_at{0};
  };
  using Waiters = std::map<std::int64_t, Waiter>;  // by row

  struct Arrival {
    std::string ns;
    std::function<void(bool)> done;
  };

  // One look at one namespace.
  struct Pass {
    Work work;
    Reading reading;
    Room room;
    bool is_fresh = false;  // its quotas have just been read
    bool is_due = false;    // the first is to try now
  };

  Ledger& ledger_of(const std::string& ns);
  void wake(const std::string& ns);
  void is_needed(const std::string& ns, const std::function<void(bool)>& done);
  void answer_arrivals();
  Turn turn_of(const Submission& row);
  void on_refused(const Submission& row, const Cause& why);
  void find_queues(const Work& work);

  void reconcile(const Work& work);
  void judge(Pass pass);
  void conclude(const Pass& pass);
  Turn turn_of_first(const Pass& pass);
  bool has_landed(const Submission& row);
  bool may_admit(const Submission& row) const;
  void tell(const Submission& row, const Turn& turn);
  void run(std::int64_t row, Orders orders);

  Manager& manager_;
  Engine& engine_;
  const Options options_;
  WorkQueue& namespaces_;
  std::map<std::string, Ledger> ledgers_;   // by namespace; "" for all
  std::map<std::string, Waiters> waiters_;  // by namespace
  std::vector<Arrival> arrivals_;           // until the quotas are listed
  Subscription arrivals_timeout_;
  std::set<std::int64_t> running_;
};

}  // namespace relight::quota

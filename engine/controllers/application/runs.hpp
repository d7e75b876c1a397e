#pragma once

#include "engine/controllers/application/machine.hpp"
#include "engine/submission/flows/recovery.hpp"

namespace relight::application {

// Carries out the errands of resources' machines. Each run is a submission, whose id is its resource's name.
class Runs {
 public:
  Runs(RecoveryContext& recovery, const Tools& tools) : recovery_(recovery), engine_(recovery.engine), tools_(tools) {}

  struct Listener {
    std::function<void(ErrandResult)> done;
    std::function<void(const std::string&)> on_ignored_field;
    std::function<void()> on_waiting;  // on another party
  };
  void carry_out(const Errand& errand, const Dialect& dialect, const Json& resource, const Listener& listener);

  // Takes a row out of the queue for quota, if it is still there.
  void withdraw(std::int64_t row);

  // Gives a row to a released driver that an operator or another journal started. False if it is no resource's.
  bool record_driver(const CachedDriver& driver, const Work& work);

 private:
  void start(const errand::Start& wanted, const Dialect& dialect, const Json& resource, const Listener& listener);
  void start_after(const std::vector<Submission>& rows, const errand::Start& wanted, const Dialect& dialect,
                   const Json& resource, const Listener& listener);
  void find_row(const errand::FindRow& wanted, const Json& resource, const Listener& listener);
  void run(Submission row, Orders orders, const Listener& listener);
  Query rows_of(const std::string& ns, const std::string& name) const;

  RecoveryContext& recovery_;
  Engine& engine_;
  const Tools& tools_;
};

}  // namespace relight::application

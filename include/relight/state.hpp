#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>

#include "relight/cost.hpp"
#include "relight/error.hpp"
#include "relight/plan.hpp"
#include "relight/time.hpp"

namespace relight {

enum class State {
  queued,       // the plan is on disk, and waits for room in a quota
  accepted,     // the plan is on disk
  created,      // the pod's UID is on disk; from here on the pod is never created again
  provisioned,  // everything but the release is done
  released,
  running,
  rolling_back,  // the cause is on disk; cleanup is owed
  succeeded,
  failed,
  lost,  // the pod went away when it could have run, its outcome unseen
  rolled_back,
  cancelled,
};

// Public, and stored in journals.
inline constexpr auto state_names =
    std::to_array<std::string_view>({"queued", "accepted", "created", "provisioned", "released", "running",
                                     "rolling_back", "succeeded", "failed", "lost", "rolled_back", "cancelled"});

inline std::string_view name_of(State state) { return state_names.at(static_cast<std::size_t>(state)); }
inline bool is_unreleased(State state) { return state <= State::provisioned; }
inline bool is_live(State state) { return state == State::released || state == State::running; }
inline bool is_final(State state) { return state >= State::succeeded; }
inline bool is_known_outcome(State state) { return state == State::succeeded || state == State::failed; }

// What a submission has only while it is in certain states.
struct Unreleased {
  std::shared_ptr<const Plan> plan;  // it holds secrets. A pod that was found in the cluster has none
  bool may_gate = false;
  bool insists_on_gate = false;  // whatever its scheduler
  bool resumable = false;
  Instant resume_deadline;  // by the server's clock
  Millis wait_for_mounts{0};
};

struct Live {
  std::optional<Instant> start_deadline;  // by the server's clock
};

struct RollingBack {
  State ends_as = State::rolled_back;  // once the cleanup is confirmed
};

struct Ended {
  std::optional<Instant> at;  // the container's own time, or else that of the commit
  std::optional<int> exit_code;
  std::string error;         // the exception, scrubbed; empty if none is known
  std::optional<Cost> cost;  // of driver and executors; nothing if nobody watched
};

// A state together with its data. It reads as the State.
class CurrentState {
 public:
  CurrentState(State state = State::accepted) { enter(state); }
  void operator=(State) = delete;  // see `enter`
  operator State() const { return state_; }

  // The data stays if the two states share it.
  void enter(State state) {
    state_ = state;
    if (is_unreleased(state)) return hold<Unreleased>();
    if (is_live(state)) return hold<Live>();
    is_final(state) ? hold<Ended>() : hold<RollingBack>();
  }

  bool will_end_as(State end) const { return find<RollingBack>() && find<RollingBack>()->ends_as == end; }

  // Null in the states that have no such data.
  template <class Data>
  const Data* find() const {
    return std::get_if<Data>(&data_);
  }

  template <class Data>
  const Data& as() const {
    invariant(find<Data>() != nullptr, "only the present state's data is used");
    return *find<Data>();
  }

  template <class Data>
  Data& as() {
    return const_cast<Data&>(std::as_const(*this).as<Data>());
  }

 private:
  template <class Data>
  void hold() {
    if (!find<Data>()) data_ = Data();
  }

  State state_ = State::accepted;
  std::variant<Unreleased, Live, RollingBack, Ended> data_;
};

}  // namespace relight

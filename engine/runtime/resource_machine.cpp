#include "engine/runtime/resource_machine.hpp"

#include <algorithm>
#include <utility>

#include "engine/k8s/objects.hpp"
#include "engine/k8s/requests.hpp"
#include "engine/runtime/retry.hpp"

namespace relight {

// The versions of one object are numbers that grow. After etcd is restored they may not, and a write's conflict tells.
void ResourceMachine::on_resource(const Json& copy) {
  const auto rank = [](const std::string& version) { return std::pair(version.size(), version); };
  if (rank(version_of(copy)) > rank(version_)) take(copy);
}

void ResourceMachine::take(Json copy) {
  copy["metadata"].erase("managedFields");
  version_ = version_of(copy);
  resource_ = PackedJson(std::move(copy));
  calls_.forget();
  unkept_status_ = nullptr;
  failures_ = 0;
  paused_until_.reset();
  on_changed();
}

void ResourceMachine::on_reply(std::uint64_t call, Reply reply, Now now) {
  calls_.record_reply(call, std::move(reply), now.steady);
}

Decision ResourceMachine::step(Now now) {
  now_ = now;
  wake_after_.reset();
  warning_.reset();
  calls_.begin_pass(now.steady, std::hash<std::string>()(path_));
  if (!gone_ && (!paused_until_ || has_passed(*paused_until_))) {
    paused_until_.reset();
    reconcile();
  }
  if (newer_) {
    take(*std::exchange(newer_, std::nullopt));
    has_passed(now.steady + Millis(1));
  }
  if (gone_) return {.finished = true};
  if (paused_until_) calls_.forget();
  Decision decision{.calls = calls_.end_pass()};
  if (const auto due = calls_.next_due()) has_passed(*due);
  decision.wake_after = wake_after_;
  decision.warning = std::move(warning_);
  return decision;
}

bool ResourceMachine::is_fresh() {
  const Reply* reply = read(path_);
  if (!reply) return false;
  gone_ = uid_of(reply->body) != uid_of(resource());
  if (!gone_ && version_of(reply->body) != version_) newer_ = reply->body;
  return !gone_ && !newer_;
}

bool ResourceMachine::write_status(const Json& status) {
  if (status == field(resource(), {"status"}) || status == unkept_status_) return true;
  const Reply* reply = calls_.patch(path_ + "/status", status_patch(resource(), status), merge_patch);
  if (reply && reply->ok() && version_of(reply->body) == version_) {
    unkept_status_ = status;
    calls_.again(path_ + "/status");
  } else {
    settle_write(reply, "write the status");
  }
  return false;
}

void ResourceMachine::patch_metadata(Json metadata) {
  metadata["resourceVersion"] = version_;
  settle_write(calls_.patch(path_, {{"metadata", std::move(metadata)}}, merge_patch), "change the metadata");
}

void ResourceMachine::delete_resource() {
  const Reply* reply = calls_.remove(path_, delete_options(uid_of(resource()), version_));
  if (reply && !reply->ok()) settle_write(reply, "delete it");
}

void ResourceMachine::settle_write(const Reply* reply, const std::string& action) {
  if (!reply) return;
  if (reply->ok()) {
    newer_ = reply->body;
  } else if (!reply->is(409) && !reply->is(404)) {
    back_off(describe_failure(action, *reply));
  } else if (const Reply* found = calls_.get(path_, "after a conflict")) {
    gone_ = found->is(404) || (found->ok() && uid_of(found->body) != uid_of(resource()));
    if (found->ok() && !gone_ && version_of(found->body) != version_) newer_ = found->body;
    if (!gone_ && !newer_) back_off(describe_failure(action, *reply));
  }
}

bool ResourceMachine::delete_object(const std::string& path, const std::string& uid) {
  const Reply* reply = calls_.remove(path, delete_options(uid));
  if (!reply || reply->ok() || reply->is(404) || reply->is(409)) return reply != nullptr;
  back_off(describe_failure("delete " + path, *reply));
  return false;
}

const Reply* ResourceMachine::read(const std::string& path) {
  const Reply* reply = calls_.get(path);
  if (!reply || reply->ok() || reply->is(404)) return reply;
  back_off(describe_failure("read " + path, *reply));
  return nullptr;
}

void ResourceMachine::back_off(const std::string& trouble) {
  constexpr Millis longest_pause = std::chrono::seconds(30);
  if (paused_until_) return;
  paused_until_ = now_.steady + requeue_pause(++failures_, longest_pause, now_.steady.count());
  has_passed(*paused_until_);
  warning_ = trouble;
}

bool ResourceMachine::has_passed(Millis on_steady_clock) {
  const Millis remaining = on_steady_clock - now_.steady;
  if (remaining <= Millis(0)) return true;
  wake_after_ = std::min(remaining, wake_after_.value_or(remaining));
  return false;
}

// The steady clock stands still while a machine is suspended, so a long wait is checked now and then.
bool ResourceMachine::has_reached(Instant on_server) {
  constexpr Millis longest_sleep = std::chrono::minutes(5);
  return has_passed(now_.steady + std::min(on_server - now_.on_server(), longest_sleep));
}

}  // namespace relight

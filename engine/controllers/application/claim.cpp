#include "engine/controllers/application/machine.hpp"
#include "engine/submission/primitives.hpp"

namespace relight::application {

std::function<bool(Step&)> claim_for(const Dialect& dialect, const Json& resource, Naming naming) {
  const Standing decided_on = dialect.read(resource);
  const auto serial = decided_on.phase == Phase::unsubmitted ? std::optional(decided_on.serial) : std::nullopt;
  // The write applies only to the version that was decided on, so nothing is read until it has met a conflict.
  return [&dialect, naming = std::move(naming), resource, serial, must_read = !serial](Step& step) mutable {
    const std::string path = dialect.kind.path(namespace_of(resource), object_name(resource));
    const auto found = must_read ? read_object(step, path, "its SparkApplication") : &resource;
    if (!found) return false;
    const Json now = *found && uid_of(**found) == uid_of(resource) && !is_terminating(**found) ? **found : Json();
    const Standing standing = dialect.read(now);
    const bool is_wanted = !now.is_null() && standing.cancelled_by.empty();
    if (is_wanted && standing.releasing == step.record.pod_uid) return true;
    if (!is_wanted || standing.phase != Phase::unsubmitted || standing.serial != serial ||
        generation_of(now) != generation_of(resource)) {
      step.roll_back({"its SparkApplication has changed since it was decided on", Cause::Code::interrupted});
      return false;
    }

    Naming driver = naming;
    driver.releasing = step.record.pod_uid;
    driver.pod_created_at = step.pod.driver ? step.pod.driver->created_at : Instant();
    const Json patch = status_patch(now, dialect.naming(now, driver, step.now.on_server()));
    const Reply* reply = step.calls.patch(path + "/status", patch, merge_patch);
    if (!reply || reply->ok()) return reply != nullptr;
    if ((reply->is(409) || reply->is(404)) && !(must_read && step.has_waited(conflict_patience))) {
      must_read = true;
      step.calls.again(path);
      step.calls.again(path + "/status");
    } else {
      step.fail_write("write the status of its SparkApplication", *reply);
    }
    return false;
  };
}

}  // namespace relight::application

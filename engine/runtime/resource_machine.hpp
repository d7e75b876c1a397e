#pragma once

#include <optional>
#include <string>

#include "engine/runtime/packed_json.hpp"
#include "engine/runtime/state_machine.hpp"

namespace relight {

// The part of a state machine that knows one custom resource: its newest copy, and writes that apply only to that
// copy. A pass never sees the copy change. When a reply shows a newer one, the next pass begins afresh from that.
class ResourceMachine : public StateMachine {
 public:
  explicit ResourceMachine(std::string path) : path_(std::move(path)) {}

  // From the watch, which a reply may have overtaken.
  void on_resource(const Json& copy);
  void on_gone() { gone_ = true; }
  void on_reply(std::uint64_t call, Reply reply, Now now) override;
  void on_committed(CommitResult /*result*/, Now /*now*/) override {}
  void on_journal_failure(const Error& /*error*/) override {}
  Decision step(Now now) override;

  const Json& resource() const { return resource_.get(); }
  const std::string& version() const { return version_; }
  // Between steps. It ends every reference to the resource.
  void pack() { resource_.pack(); }
  bool is_gone() const { return gone_; }

 protected:
  // Runs from its top after every event.
  virtual void reconcile() = 0;
  // After a newer copy has been taken in.
  virtual void on_changed() {}

  // True once a read, sent after all that this pass has learnt, shows that the copy is still the newest.
  bool is_fresh();
  // True if the resource has this status already.
  bool write_status(const Json& status);
  void patch_metadata(Json metadata);
  void delete_resource();
  // True once it has been deleted, or is gone.
  bool delete_object(const std::string& path, const std::string& uid);
  // Null while it waits, and on any failure but a 404.
  const Reply* read(const std::string& path);
  // Starts afresh after a pause that grows with each failure.
  void back_off(const std::string& trouble);
  // Each is true once the time has come, and until then asks to be woken for it.
  bool has_passed(Millis on_steady_clock);
  bool has_reached(Instant on_server);

  const std::string path_;
  Calls calls_;
  Now now_;

 private:
  void take(Json copy);
  void settle_write(const Reply* reply, const std::string& action);

  PackedJson resource_;
  std::string version_;  // apart, so that comparing it unpacks nothing
  bool gone_ = false;
  Json unkept_status_;  // a write of it has changed nothing, as when the schema lacks one of its fields
  int failures_ = 0;
  std::optional<Millis> paused_until_;

  // Of this pass.
  std::optional<Json> newer_;
  std::optional<Millis> wake_after_;
  std::optional<std::string> warning_;
};

}  // namespace relight

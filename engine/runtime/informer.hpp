#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "engine/runtime/retry.hpp"
#include "engine/runtime/retrying_client.hpp"

namespace relight {

// Tells of the objects of one collection as plain changes, however often their watch is cut or has to list again.
// It remembers only which objects there are. Its user caches what it needs of them.
class Informer {
 public:
  enum class Presence {
    present,
    deleted,  // this is its last copy
    missing,  // from a new list, so only its namespace, name and UID are known
  };

  struct Trouble {
    const Reply& reply;
    bool is_new = false;       // the last was another
    bool is_hopeless = false;  // it has lasted too long for a command to wait
  };

  struct Options {
    std::string collection;  // it may have a query only if it is watched and has no selector
    std::string label_selector;
    const Fields* wanted = nullptr;
    bool optional = false;  // a list that is refused counts as synced
    std::function<void(const Json& object, Presence)> on_object;
    std::function<void()> on_synced = [] {};
    std::function<void(const Trouble&)> on_trouble = [](const Trouble&) {};
    bool affects_readiness = true;
  };

  explicit Informer(Options options) : options_(std::move(options)) {}
  Informer(const Informer&) = delete;
  Informer& operator=(const Informer&) = delete;

  // Lists, and then follows every change.
  void watch(Cluster& api, Clock& clock);
  // Only lists. It counts as synced afterwards, even if that has failed.
  void list(RetryingClient& client);

  const Options& options() const { return options_; }
  // No list is under way, and the last one is whole. An optional informer stays so through later lists.
  bool is_synced() const { return synced_; }
  // Its first list has neither ended nor failed.
  bool is_on_first_try() const { return !synced_ && !troubled_at_; }
  // Also, it has had no trouble lately. A watch that resumes says nothing when it has caught up.
  bool is_current(Millis now) const;
  std::uint64_t lists() const { return lists_; }
  bool empty() const { return known_.empty(); }
  bool contains(const std::string& uid) const { return known_.contains(uid); }
  // Why an informer that counts as synced has no list. A watch goes on trying.
  const std::optional<Reply>& failure() const { return failure_; }

 private:
  struct Known {
    std::string ns, name;
    std::uint64_t listed_in = 0;
  };

  void on_listing();
  void on_object(const Json& object, bool deleted);
  void on_listed();
  void on_trouble(const Reply& reply, Millis now);

  Options options_;
  std::unordered_map<std::string, Known> known_;  // by UID
  std::uint64_t lists_ = 0;
  bool listing_ = false;
  bool synced_ = false;
  std::optional<Reply> failure_;
  std::optional<Millis> troubled_at_;
  std::string last_trouble_;
  Outage outage_;
  Subscription watch_;
};

}  // namespace relight

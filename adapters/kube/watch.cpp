#include "adapters/kube/watch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <random>
#include <utility>

#include "adapters/kube/parse.hpp"
#include "adapters/kube/reply.hpp"
#include "adapters/kube/url.hpp"
#include "relight/backoff.hpp"

namespace relight::kube {
namespace {

using std::chrono::seconds;

constexpr int page_size = 100;
constexpr seconds page_deadline{30};
constexpr seconds shortest_watch{120};  // and up to twice that, so that watches begun together don't end together
constexpr seconds silence_allowed{15};  // past the moment at which the server should have ended the watch
constexpr seconds healthy_watch{10};
constexpr seconds longest_pause{5};

// Any handler may drop the subscription. So each entry point holds `self`, and a stopped watch calls no handler and
// sends no request.
class Watch : public std::enable_shared_from_this<Watch> {
 public:
  Watch(Clock& clock, Caller caller, std::string collection, WatchHandlers handlers)
      : clock_(clock), caller_(std::move(caller)), collection_(std::move(collection)), handlers_(std::move(handlers)) {
    collection_ += collection_.find('?') == std::string::npos ? '?' : '&';
    if (!handlers_.wanted) return;
    page_fields_.parts = {{"metadata"}, {"items", handlers_.wanted->parts}};
    Fields object{"object", handlers_.wanted->parts};
    object.parts.insert(object.parts.end(), {{"code"}, {"message"}});  // of an error
    event_fields_.parts = {{"type"}, std::move(object)};
  }

  void resume_after(Millis pause) {
    if (stopped_) return;
    step_ = clock_.after(
        pause, [self = shared_from_this()] { self->resource_version_.empty() ? self->list() : self->start_watch(); });
  }

  void stop() {
    stopped_ = true;
    step_.reset();
  }

 private:
  template <class Handler, class... Arguments>
  void notify(const Handler& handler, const Arguments&... arguments) {
    if (handler && !stopped_) handler(arguments...);
  }

  void get(const std::string& query, HttpCall call) {
    if (stopped_) return;
    call.request = {.method = "GET", .path = collection_ + query, .wanted = &page_fields_};
    call.lane = Lane::watches;
    step_ = caller_(std::move(call));
  }

  // With no resourceVersion, since "0" could be answered with something older than what we have seen.
  void list() {
    notify(handlers_.on_listing);
    get_page("");
  }

  void get_page(const std::string& token) {
    get(fmt::format("limit={}{}{}", page_size, token.empty() ? "" : "&continue=", escape(token)),
        {.deadline = page_deadline, .on_end = [self = shared_from_this()](const Reply& page) { self->on_page(page); }});
  }

  void on_page(const Reply& page) {
    if (!page.ok()) return retry(page);
    const std::string version = text_field(page.body, {"metadata", "resourceVersion"});
    const Json& items = field(page.body, {"items"});
    if (version.empty() || !page.body.contains("items") || !(items.is_array() || items.is_null())) {
      return retry({.message = "the answer to a list is not a list"});
    }
    if (page.date) notify(handlers_.on_date, *page.date);
    for (const Json& object : items) notify(handlers_.on_object, object, false);
    const std::string token = text_field(page.body, {"metadata", "continue"});
    if (!token.empty()) return get_page(token);
    resource_version_ = version;
    notify(handlers_.on_listed);
    start_watch();
  }

  void start_watch() {
    if (stopped_) return;
    const seconds timeout = shortest_watch + seconds(random_() % shortest_watch.count());
    partial_line_.clear();
    watch_started_at_ = clock_.now().steady;
    get(fmt::format("watch=true&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
                    escape(resource_version_), timeout.count()),
        {.deadline = timeout + silence_allowed,
         .on_bytes = [self = shared_from_this()](std::string_view bytes) { self->on_bytes(bytes); },
         .on_end = [self = shared_from_this()](const Reply& reply) { self->on_watch_end(reply); }});
  }

  // Only whole lines count: a stream can be cut anywhere, and libcurl may call that a clean end.
  void on_bytes(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::string_view piece = bytes.substr(0, bytes.find('\n'));
      if (partial_line_.size() + piece.size() > max_reply_bytes) {
        std::string().swap(partial_line_);
        return relist({.message = fmt::format("a watch event is over the limit of {} MiB", max_reply_bytes >> 20)});
      }
      partial_line_ += piece;
      if (piece.size() == bytes.size()) return;
      bytes.remove_prefix(piece.size() + 1);
      const std::string line = std::exchange(partial_line_, {});
      if (!line.empty() && !on_event(parse_object(line, &event_fields_))) return;
    }
  }

  // Returns whether the stream goes on.
  bool on_event(const Json& event) {
    const std::string type = text_field(event, {"type"});
    const Json& object = field(event, {"object"});
    const std::string version = text_field(object, {"metadata", "resourceVersion"});
    if (type == "ERROR") {
      const Json& code = field(object, {"code"});
      relist(
          read_reply(code.is_number_integer() && code >= 400 && code < 600 ? code.get<int>() : 500, to_text(object)));
      return false;
    }
    if (version.empty() || !(type == "ADDED" || type == "MODIFIED" || type == "DELETED" || type == "BOOKMARK")) {
      relist({.message = "the watch sent a line that is not an event"});
      return false;
    }
    if (std::exchange(resource_version_, version) != version) failures_ = 0;
    if (type != "BOOKMARK") notify(handlers_.on_object, object, type == "DELETED");
    return !stopped_;
  }

  void on_watch_end(const Reply& reply) {
    if (reply.status / 100 == 2) {
      if (clock_.now().steady - watch_started_at_ >= healthy_watch) failures_ = 0;
      return resume_after(next_pause());
    }
    // Resuming is better where it can work, since only events show the last copy of what was deleted meanwhile.
    // 504 is how a server that was restored from a backup refuses a version from its future.
    const bool cannot_resume = (reply.status / 100 == 4 && !reply.is(401) && !reply.is(429)) || reply.is(504);
    cannot_resume ? relist(reply) : retry(reply);
  }

  void relist(const Reply& cause) {
    resource_version_.clear();
    retry(cause);
  }

  void retry(const Reply& cause) {
    if (!cause.is(410)) notify(handlers_.on_trouble, cause);  // expiry is routine
    resume_after(std::max(next_pause(), cause.retry_after.value_or(Millis(0))));
  }

  Millis next_pause() { return backoff(++failures_, longest_pause, random_()); }

  Clock& clock_;
  Caller caller_;
  std::string collection_;  // ready for more of the query
  WatchHandlers handlers_;
  Fields page_fields_, event_fields_;
  std::string resource_version_;  // where to resume; empty until a list is whole
  std::string partial_line_;
  Millis watch_started_at_{};
  int failures_ = 0;  // in a row; a successful list does not reset it, since every watch may still fail
  bool stopped_ = false;
  std::minstd_rand random_{std::random_device()()};
  Subscription step_;  // the one call or pause under way; it holds `self` until stop()
};

}  // namespace

Subscription list_and_watch(Clock& clock, Caller caller, std::string collection, WatchHandlers handlers) {
  auto watch = std::make_shared<Watch>(clock, std::move(caller), std::move(collection), std::move(handlers));
  watch->resume_after(Millis(0));
  return {watch.get(), [watch](void*) { watch->stop(); }};
}

}  // namespace relight::kube

#include "adapters/kube/client.hpp"

#include <utility>

#include "adapters/kube/pool.hpp"
#include "adapters/kube/watch.hpp"

namespace relight::kube {
namespace {

constexpr std::size_t max_queued = 16384;
constexpr Millis read_deadline = std::chrono::seconds(10);
constexpr Millis write_deadline = std::chrono::seconds(35);  // an admission webhook may take 30

constexpr Millis log_deadline = std::chrono::seconds(5);
constexpr int max_logs_in_flight = 256;
constexpr std::size_t max_log_bytes = std::size_t{1} << 20;

// Whole lines only, since half a secret would not be recognised.
void keep_last_lines(std::string& text) {
  if (text.size() <= max_log_bytes) return;
  const std::size_t line_break = text.find('\n', text.size() - max_log_bytes);
  text.erase(0, line_break == text.npos ? text.size() : line_break + 1);
}

// An access review is a POST, but stores nothing and meets no webhook.
Millis default_deadline(const Request& request) {
  return request.method == "GET" || request.path.ends_with("accessreviews") ? read_deadline : write_deadline;
}

}  // namespace

Client::Client(Loop& loop, Connection connection)
    : loop_(loop), request_timeout_(connection.request_timeout), transport_(loop, std::move(connection)) {}

void Client::send(Request request, std::function<void(Reply)> on_reply) {
  if (request.is_log) return read_log(std::move(request), std::move(on_reply));
  if (queue_.size() >= max_queued) return reply_overloaded(std::move(on_reply));
  queue_.push_back({std::move(request), std::move(on_reply), loop_.now().steady});
  start_queued();
}

Subscription Client::watch(std::string collection, WatchHandlers handlers) {
  const auto caller = [this](HttpCall call) { return transport_.start(std::move(call)); };
  return track(list_and_watch(loop_, caller, std::move(collection), std::move(handlers)));
}

Subscription Client::stream(std::string path, std::function<void(std::string_view)> on_bytes,
                            std::function<void(Reply)> on_end) {
  return track(transport_.start({.request = {"GET", std::move(path)},
                                 .lane = Lane::logs,
                                 .on_bytes = std::move(on_bytes),
                                 .on_end = std::move(on_end)}));
}

// Apart from the other requests, none of which a slow kubelet may hold up.
void Client::read_log(Request request, std::function<void(Reply)> on_reply) {
  if (logs_in_flight_ == max_logs_in_flight) return reply_overloaded(std::move(on_reply));
  const std::uint64_t key = next_key_++;
  const auto text = std::make_shared<std::string>();
  const auto on_bytes = [text](std::string_view bytes) {
    if (text->append(bytes).size() > 2 * max_log_bytes) keep_last_lines(*text);
  };
  auto on_end = [this, key, text, on_reply = std::move(on_reply)](Reply reply) {
    running_->erase(key);
    --logs_in_flight_;
    keep_last_lines(*text);
    if (reply.ok()) reply.body = std::move(*text);
    on_reply(std::move(reply));
  };
  running_->emplace(key, transport_.start({std::move(request), Lane::logs, log_deadline, on_bytes, std::move(on_end)}));
  ++logs_in_flight_;
}

void Client::start_queued() {
  while (in_flight_ < max_requests_in_flight && !queue_.empty()) {
    Queued next = std::move(queue_.front());
    queue_.pop_front();
    const Millis deadline = request_timeout_.value_or(default_deadline(next.request));
    if (loop_.now().steady - next.since > deadline) {
      reply_overloaded(std::move(next.on_reply));
    } else {
      start(std::move(next), deadline);
    }
  }
}

void Client::start(Queued queued, Millis deadline) {
  const std::uint64_t key = next_key_++;
  auto on_end = [this, key, on_reply = std::move(queued.on_reply)](Reply reply) {
    running_->erase(key);
    --in_flight_;
    start_queued();
    on_reply(std::move(reply));
  };
  running_->emplace(
      key, transport_.start({.request = std::move(queued.request), .deadline = deadline, .on_end = std::move(on_end)}));
  ++in_flight_;
}

void Client::reply_overloaded(std::function<void(Reply)> on_reply) {
  const std::uint64_t key = next_key_++;
  running_->emplace(key, loop_.after(Millis(0), [this, key, on_reply = std::move(on_reply)] {
    running_->erase(key);
    on_reply({.delivery = Delivery::unsent, .message = "too many requests are waiting for the API server"});
  }));
}

Subscription Client::track(Subscription work) {
  const std::uint64_t key = next_key_++;
  running_->emplace(key, std::move(work));
  return {this, [key, owner = std::weak_ptr(running_)](void*) {
            // Taken out before it is destroyed, since its callbacks may own other subscriptions.
            if (const auto running = owner.lock()) running->extract(key);
          }};
}

}  // namespace relight::kube

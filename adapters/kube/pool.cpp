#include "adapters/kube/pool.hpp"

#include <new>
#include <stdexcept>
#include <utility>
#include <vector>

namespace relight::kube {
namespace {

constexpr Millis quiet_after(20);

void check_multi(CURLMcode code) {
  if (code != CURLM_OK) throw std::runtime_error(curl_multi_strerror(code));
}

CURLM* open_multi() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) throw std::runtime_error(curl_easy_strerror(started));
  CURLM* multi = curl_multi_init();
  if (!multi) throw std::bad_alloc();
  return multi;
}

}  // namespace

Pool::Pool(Loop& loop) : loop_(loop), multi_(open_multi()) {
  curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
  curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timer);
  curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, long{max_requests_in_flight});
}

Pool::~Pool() {
  sockets_.clear();
  curl_multi_cleanup(multi_);
}

void Pool::add(CURL* transfer, std::function<void(CURLcode)> on_done) {
  check_multi(curl_multi_add_handle(multi_, transfer));
  on_done_[transfer] = std::move(on_done);
}

void Pool::remove(CURL* transfer) {
  curl_multi_remove_handle(multi_, transfer);
  on_done_.erase(transfer);
}

int Pool::on_socket(CURL* /*transfer*/, curl_socket_t socket, int wanted, void* self, void* /*socket_data*/) {
  auto& pool = *static_cast<Pool*>(self);
  pool.loop_.guard([&] { pool.follow(socket, wanted); });
  return 0;
}

int Pool::on_timer(CURLM* /*multi*/, long delay_ms, void* self) {
  auto& pool = *static_cast<Pool*>(self);
  pool.timer_.reset();
  if (delay_ms < 0) return 0;
  pool.loop_.guard(
      [&] { pool.timer_ = pool.loop_.after(Millis(delay_ms), [&pool] { pool.advance(CURL_SOCKET_TIMEOUT, 0); }); });
  return 0;
}

// libcurl repeats itself for each transfer that shares a socket, and following one anew takes five system calls.
void Pool::follow(curl_socket_t socket, int wanted) {
  if (const auto known = sockets_.find(socket); known != sockets_.end() && known->second.wanted == wanted) return;
  sockets_.erase(socket);
  if (wanted == CURL_POLL_REMOVE || wanted == CURL_POLL_NONE) return;
  const auto on_ready = [this, socket](Readiness ready) {
    if (ready.failed) sockets_.at(socket).wanted = CURL_POLL_NONE;  // libuv has stopped following it
    advance(socket, (ready.readable ? CURL_CSELECT_IN : 0) | (ready.writable ? CURL_CSELECT_OUT : 0) |
                        (ready.failed ? CURL_CSELECT_ERR : 0));
  };
  sockets_[socket] = {wanted, loop_.on_ready(socket, wanted != CURL_POLL_OUT, wanted != CURL_POLL_IN, on_ready)};
}

void Pool::advance(curl_socket_t socket, int events) {
  int count = 0;
  check_multi(curl_multi_socket_action(multi_, socket, events, &count));
  while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
    if (message->msg == CURLMSG_DONE) on_done_.at(message->easy_handle)(message->data.result);
  }
  // Our timer and libcurl's round differently. If ours came first, libcurl would never ask for it again.
  long delay_ms = -1;
  if (socket == CURL_SOCKET_TIMEOUT && curl_multi_timeout(multi_, &delay_ms) == CURLM_OK) {
    on_timer(multi_, delay_ms, this);
  }
  once_quiet_ = loop_.after(quiet_after, [this] { read_again(); });
}

// When a stream's buffer fills, libcurl 7.88 puts aside the HTTP/2 frames that it has read behind it, and returns to
// them only if the socket wakes again. They may be an answer's end, or a watch's last event for minutes.
void Pool::read_again() {
  const curl_off_t before = bytes_received();
  std::vector<curl_socket_t> sockets;
  for (const auto& [socket, followed] : sockets_) sockets.push_back(socket);
  for (const curl_socket_t socket : sockets) advance(socket, CURL_CSELECT_IN);
  if (bytes_received() == before) once_quiet_.reset();
}

curl_off_t Pool::bytes_received() const {
  curl_off_t total = 0;
  for (const auto& [transfer, on_done] : on_done_) {
    curl_off_t bytes = 0;
    curl_easy_getinfo(transfer, CURLINFO_SIZE_DOWNLOAD_T, &bytes);
    total += bytes;
  }
  return total;
}

}  // namespace relight::kube

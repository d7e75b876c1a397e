#include "adapters/kube/transfer.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <stdexcept>
#include <utility>

#include "adapters/kube/reply.hpp"
#include "adapters/kube/url.hpp"
#include "relight/redaction.hpp"

namespace relight::kube {
namespace {

constexpr long keepalive_s = 15;
constexpr Millis patience_for_the_end(100);
constexpr curl_off_t longest_retry_after_s = 3600;

bool is_permanent(CURLcode code, long proxy_status) {
  return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM || code == CURLE_SSL_CACERT_BADFILE ||
         code == CURLE_URL_MALFORMAT || code == CURLE_BAD_FUNCTION_ARGUMENT || proxy_status == 403 ||
         proxy_status == 407;
}

std::optional<Instant> date_in(CURL* easy) {
  curl_header* header = nullptr;
  if (curl_easy_header(easy, "Date", 0, CURLH_HEADER, -1, &header) != CURLHE_OK) return std::nullopt;
  const std::time_t seconds = curl_getdate(header->value, nullptr);
  return seconds > 0 ? std::optional(Instant(std::chrono::seconds(seconds))) : std::nullopt;
}

}  // namespace

Transfer::Transfer(Link link, const Credentials& credentials, HttpCall call)
    : link_(std::move(link)), call_(std::move(call)) {
  if (!easy_) throw std::bad_alloc();
  set_route();
  set_identity(credentials);
  set_request();
  set_callbacks();
  if (call_.deadline) {
    deadline_ = link_.loop.after(*call_.deadline, [this] {
      const double seconds = std::chrono::duration<double>(*call_.deadline).count();
      end(failure(CURLE_OPERATION_TIMEDOUT, fmt::format("the deadline of {:g} s passed", seconds)));
      link_.pool->retire();
      link_.pool->remove(easy_.get());
    });
  }
  link_.pool->add(easy_.get(), [this](CURLcode code) {
    // A server may refuse before it has read our body, and then reset the stream or close the connection. libcurl calls
    // that a failure and may lose the words, but the status stands: a 401 or a 429 must not pass for silence.
    const bool answered = code == CURLE_OK || (status() >= 400 && !too_large_);
    end(answered ? answer() : failure(code, error_.front() ? error_.data() : curl_easy_strerror(code)));
  });
}

Transfer::~Transfer() { link_.pool->remove(easy_.get()); }

template <class Value>
void Transfer::set(CURLoption option, Value value) {
  const CURLcode code = curl_easy_setopt(easy_.get(), option, value);
  if (code == CURLE_OK) return;
  throw std::runtime_error(fmt::format("libcurl refused option {}: {}", int{option}, curl_easy_strerror(code)));
}

void Transfer::set_pem(CURLoption option, const Material& material) {
  curl_blob blob{const_cast<char*>(material.text.data()), material.text.size(), CURL_BLOB_COPY};
  if (material.given()) set(option, &blob);
}

void Transfer::add_header(const std::string& line) {
  headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
  if (!headers_) throw std::bad_alloc();
}

void Transfer::set_route() {
  const Connection& connection = link_.connection;
  std::string server = connection.server;
  if (!connection.tls_server_name.empty()) {
    // libcurl verifies the URL's host, so the name goes there and the connection is pointed back at the server.
    ServerUrl url = parse_server_url(server, "the server");
    connect_to_.reset(curl_slist_append(nullptr, fmt::format("::{}:{}", url.host, url.port).c_str()));
    set(CURLOPT_CONNECT_TO, connect_to_.get());
    add_header("Host: " + url.authority());
    url.host = connection.tls_server_name;
    server = url.text();
  }
  set(CURLOPT_URL, (server + call_.request.path).c_str());
  set(CURLOPT_PATH_AS_IS, 1L);
  // Set even when empty, or libcurl would read the process's own environment.
  set(CURLOPT_PROXY, connection.proxy.c_str());
  set(CURLOPT_NOPROXY, "");
  set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(connection.connection_timeout.count()));
  set(CURLOPT_PIPEWAIT, 1L);
  // Text does not show its own end, so `end_if_whole` cannot help a log.
  if (call_.lane == Lane::logs) set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_TCP_KEEPIDLE, keepalive_s);
  set(CURLOPT_TCP_KEEPINTVL, keepalive_s);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_QUICK_EXIT, 1L);  // or dropping a transfer would wait for its DNS lookup
}

void Transfer::set_identity(const Credentials& credentials) {
  const Connection& connection = link_.connection;
  if ((connection.authority.given() && !connection.also_trusts_system) || !connection.verify_server) {
    // The system's authorities would otherwise be trusted as well, and they are slow to load.
    set(CURLOPT_CAINFO, nullptr);
    set(CURLOPT_CAPATH, nullptr);
  }
  set_pem(CURLOPT_CAINFO_BLOB, connection.authority);
  set(CURLOPT_SSL_VERIFYPEER, connection.verify_server ? 1L : 0L);
  set(CURLOPT_SSL_VERIFYHOST, connection.verify_server ? 2L : 0L);
  set_pem(CURLOPT_SSLCERT_BLOB, credentials.certificate);
  set_pem(CURLOPT_SSLKEY_BLOB, credentials.key);
  if (credentials.token.given()) add_header("Authorization: Bearer " + credentials.token.text);
  for (const std::string& line : connection.user.headers) add_header(line);
}

void Transfer::set_request() {
  const Request& request = call_.request;
  if (request.method != "GET") {
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_POSTFIELDS, request.body.data());
    add_header("Content-Type: " + request.content_type);
    add_header("Expect:");
  }
  const std::string partial = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, ";
  add_header("Accept: " + (request.metadata_only ? partial : "") + "application/json, */*");
  set(CURLOPT_USERAGENT, "relight");
  set(CURLOPT_HTTPHEADER, headers_.get());
  // The default, 64 KiB for each request under way, is a quarter of a busy daemon's heap. HTTP/2 needs the head to fit.
  std::size_t head_bytes = link_.connection.server.size() + request.path.size() + 1024;
  for (const curl_slist* line = headers_.get(); line; line = line->next) head_bytes += std::strlen(line->data) + 2;
  set(CURLOPT_UPLOAD_BUFFERSIZE, static_cast<long>(head_bytes));  // libcurl raises it to its least, 16 KiB
}

void Transfer::set_callbacks() {
  set(CURLOPT_ERRORBUFFER, error_.data());
  set(CURLOPT_WRITEDATA, this);
  set(
      CURLOPT_WRITEFUNCTION, +[](char* bytes, std::size_t, std::size_t length, void* self) {
        auto& transfer = *static_cast<Transfer*>(self);
        bool taken = false;
        transfer.link_.loop.guard([&] { taken = transfer.receive({bytes, length}); });
        return taken ? length : 0;
      });
  // Called before the request is sent. libcurl's result can't tell whether it was: on a dead connection libcurl sends
  // it again, and reports only on that second try.
  set(CURLOPT_PREREQDATA, this);
  set(
      CURLOPT_PREREQFUNCTION, +[](void* self, char*, char*, int, int) -> int {
        static_cast<Transfer*>(self)->may_have_sent_ = true;
        return CURL_PREREQFUNC_OK;
      });
  set(
      CURLOPT_SOCKOPTFUNCTION, +[](void*, curl_socket_t socket, curlsocktype) -> int {
        return fcntl(socket, F_SETFD, FD_CLOEXEC) == 0 ? CURL_SOCKOPT_OK : CURL_SOCKOPT_ERROR;
      });
}

int Transfer::status() const {
  long code = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &code);
  return static_cast<int>(code);
}

bool Transfer::streaming() const { return call_.on_bytes && status() / 100 == 2; }

bool Transfer::receive(std::string_view bytes) {
  too_large_ = too_large_ || received_.size() + bytes.size() > max_reply_bytes;
  if (too_large_) return false;
  received_ += bytes;
  if (streaming()) {
    schedule_delivery();
  } else if (received_.ends_with("}\n")) {
    end_overdue_ = link_.loop.after(patience_for_the_end, [this] { end_if_whole(); });
  }
  return true;
}

// If an HTTP/2 answer's last frame overflows its buffer, libcurl 7.88 passes the bytes on, but reports the end only
// once the server sends something else. JSON shows its own end.
void Transfer::end_if_whole() {
  Reply reply = answer();
  if (reply.body.is_null()) return;
  end(std::move(reply));
  link_.pool->remove(easy_.get());
}

void Transfer::end(Reply reply) {
  deadline_.reset();
  end_overdue_.reset();
  reply_ = std::move(reply);
  schedule_delivery();
}

Reply Transfer::answer() {
  if (status() == 0) return failure(CURLE_GOT_NOTHING, "the connection was closed");
  curl_header* warning = nullptr;
  for (std::size_t at = 0; curl_easy_header(easy_.get(), "Warning", at, CURLH_HEADER, -1, &warning) == CURLHE_OK;
       ++at) {
    link_.on_warning(warning->value, call_.request.secrets);
  }
  if (streaming()) return {.delivery = Delivery::answered, .status = status()};
  Reply reply = read_reply(status(), received_, call_.request.wanted);
  if (!reply.ok()) reply.message = without_secrets(std::move(reply.message), call_.request.secrets);
  curl_off_t seconds = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_RETRY_AFTER, &seconds);
  if (seconds > 0) reply.retry_after = std::chrono::seconds(std::min(seconds, longest_retry_after_s));
  reply.date = date_in(easy_.get());
  return reply;
}

Reply Transfer::failure(CURLcode code, const std::string& cause) const {
  const std::string& server = link_.connection.server;
  if (too_large_) {
    return {.message = fmt::format("the answer from {} is over the limit of {} MiB", server, max_reply_bytes >> 20)};
  }
  if (may_have_sent_) {
    return {.status = streaming() ? status() : 0, .message = fmt::format("no whole answer from {}: {}", server, cause)};
  }
  long proxy_status = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_HTTP_CONNECTCODE, &proxy_status);
  return {.delivery = is_permanent(code, proxy_status) ? Delivery::unusable : Delivery::unsent,
          .message = fmt::format("cannot connect to {}: {}", server, cause)};
}

void Transfer::schedule_delivery() {
  if (!delivery_) delivery_ = link_.loop.after(Millis(0), [this] { deliver(); });
}

// Either callback may drop this transfer, so there is one in each turn, it comes last, and it is called on a copy.
void Transfer::deliver() {
  delivery_.reset();
  if (streaming() && !received_.empty()) {
    if (reply_) schedule_delivery();
    const auto on_bytes = call_.on_bytes;
    on_bytes(std::exchange(received_, {}));
  } else if (reply_) {
    std::exchange(call_.on_end, nullptr)(std::move(*reply_));
  }
}

}  // namespace relight::kube

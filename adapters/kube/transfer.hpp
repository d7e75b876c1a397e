#pragma once

#include <curl/curl.h>

#include <array>
#include <functional>
#include <memory>
#include <string>

#include "adapters/kube/call.hpp"
#include "adapters/kube/connection.hpp"
#include "adapters/kube/pool.hpp"

namespace relight::kube {

// One try of a HttpCall: a libcurl easy handle. libcurl's callbacks only store data, and the HttpCall's run on a later
// turn.
class Transfer {
 public:
  // What it shares with the other transfers to that server.
  struct Link {
    Loop& loop;
    const Connection& connection;
    std::shared_ptr<Pool> pool;
    std::function<void(std::string_view header, const std::vector<std::string>& secrets)> on_warning;
  };

  Transfer(Link link, const Credentials& credentials, HttpCall call);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

 private:
  using List = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

  template <class Value>
  void set(CURLoption option, Value value);
  void set_pem(CURLoption option, const Material& material);
  void add_header(const std::string& line);
  void set_route();
  void set_identity(const Credentials& credentials);
  void set_request();
  void set_callbacks();

  int status() const;
  bool streaming() const;
  bool receive(std::string_view bytes);
  void end_if_whole();
  void end(Reply reply);
  Reply answer();
  Reply failure(CURLcode code, const std::string& cause) const;
  void schedule_delivery();
  void deliver();

  Link link_;
  HttpCall call_;
  List headers_{nullptr, curl_slist_free_all};
  List connect_to_{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl_easy_init(), curl_easy_cleanup};
  bool may_have_sent_ = false;
  bool too_large_ = false;
  std::string received_;
  std::optional<Reply> reply_;
  Subscription deadline_;
  Subscription end_overdue_;
  Subscription delivery_;
};

}  // namespace relight::kube

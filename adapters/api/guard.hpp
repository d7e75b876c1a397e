#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "adapters/api/reviews.hpp"
#include "adapters/http/server.hpp"

namespace relight::api {

// Who a request is from. With neither a subject nor a token to review, it may do whatever the daemon may.
struct Principal {
  std::string actor;  // for the record: "CN=operator@10.0.3.7", "token@10.0.3.7" or "ada@127.0.0.1"
  Subject subject;
  std::string token_to_review;

  static Principal of(const Subject& subject, const http::Request& request) {
    return {text_field(*subject, {"user"}) + "@" + request.peer, subject};
  }
};

// Who may use a listener, judged by a request's head. Client certificates are checked before that, by TLS.
struct Guard {
  bool on_loopback = true;
  std::vector<std::string> more_hosts;  // that a request on loopback may name
  std::optional<std::string> token;
  std::optional<std::string> own_user;  // the daemon's, by name, if only that user and root may call

  bool asks_kubernetes = false;  // about all but the holder of `token`
  bool token_needs_certificate = false;

  std::optional<http::Response> refusal(const http::Request& request) const;
  // For a request that is not refused.
  Principal principal(const http::Request& request) const;

 private:
  bool has_own_token(const http::Request& request) const;
};

http::Response unauthorized(const std::string& message);

// Throws BadInput.
std::string read_token(const std::filesystem::path& file);

}  // namespace relight::api

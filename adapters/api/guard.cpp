#include "adapters/api/guard.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "adapters/api/page.hpp"
#include "adapters/api/replies.hpp"
#include "adapters/base/crypto.hpp"
#include "adapters/base/files.hpp"
#include "adapters/base/text.hpp"
#include "adapters/http/address.hpp"
#include "adapters/spark/java_text.hpp"

namespace relight::api {
namespace {

std::string offered_token(std::string_view authorization) {
  const std::string scheme = lower_case(authorization.substr(0, authorization.find(' ')));
  const std::string_view credentials = trim(authorization.substr(scheme.size()));
  if (scheme == "bearer") return std::string(credentials);
  const std::string pair = scheme == "basic" ? base64_decode(credentials).value_or("") : "";
  const std::size_t colon = pair.find(':');
  return colon == pair.npos ? "" : pair.substr(colon + 1);
}

// The scheme is left out, since a proxy in front may have ended TLS.
bool is_same_origin(const std::string& origin, const std::string& host) {
  return origin == "http://" + host || origin == "https://" + host;
}

std::optional<http::Response> refuse_other_users(http::PeerUser user) {
  if (user == http::PeerUser::own || user == http::PeerUser::root) return std::nullopt;
  return error_reply(
      code::forbidden,
      fmt::format("only the daemon's own user and root may call it{}; to admit others, give it --token-file, "
                  "--client-ca or --allow-unauthenticated",
                  user == http::PeerUser::unknown ? ", and the kernel does not say whose this connection is" : ""));
}

}  // namespace

std::optional<http::Response> Guard::refusal(const http::Request& request) const {
  const std::string host = lower_case(request.header("host"));
  const std::string name = http::host_of(host);
  // A web page can point a name of its own at loopback, and is then of the same origin.
  const auto is_named = [&](const std::string& allowed) { return http::host_of(allowed) == name; };
  if (on_loopback && !http::is_loopback(name) && std::none_of(more_hosts.begin(), more_hosts.end(), is_named))
    return error_reply(code::forbidden, "the Host header must name loopback, or a host given with --allow-host");
  // A browser names its origin when it loads the page's scripts, and a proxy in front may have rewritten Host.
  const bool origin_counts = request.headers.contains("origin") && !is_page_file(request.path);
  if (origin_counts && !is_same_origin(lower_case(request.header("origin")), host))
    return error_reply(code::forbidden, "the Origin header names another site");
  if (auto refused = own_user ? refuse_other_users(request.peer_user) : std::nullopt) return refused;
  if (has_own_token(request)) {
    if (!token_needs_certificate || !request.client_certificate.subject.empty()) return std::nullopt;
    return unauthorized("the daemon's own token needs a client certificate too");
  }
  if (!asks_kubernetes)
    return token ? std::optional(unauthorized("give the token as a Bearer token or as a Basic password"))
                 : std::nullopt;
  if (!request.client_certificate.common_name.empty() || !offered_token(request.header("authorization")).empty())
    return std::nullopt;
  return unauthorized("give a Kubernetes token as a Bearer token or as a Basic password");
}

Principal Guard::principal(const http::Request& request) const {
  const http::ClientCertificate& certificate = request.client_certificate;
  if (asks_kubernetes && !has_own_token(request)) {
    if (certificate.common_name.empty()) return {.token_to_review = offered_token(request.header("authorization"))};
    Json subject{{"user", certificate.common_name}, {"groups", certificate.organizations}};
    subject["groups"].push_back("system:authenticated");
    return Principal::of(std::make_shared<const Json>(std::move(subject)), request);
  }
  std::string caller = token ? "token" : "anonymous";
  if (own_user) caller = request.peer_user == http::PeerUser::own ? *own_user : "root";
  if (!certificate.subject.empty()) caller = certificate.subject;
  return {caller + "@" + request.peer};
}

bool Guard::has_own_token(const http::Request& request) const {
  return token && is_same_secret(offered_token(request.header("authorization")), *token);
}

http::Response unauthorized(const std::string& message) {
  http::Response reply = error_reply(code::unauthorized, message);
  reply.headers["WWW-Authenticate"] = R"(Basic realm="relight", Bearer realm="relight")";
  return reply;
}

std::string read_token(const std::filesystem::path& file) {
  std::string token(trim(spark::without_byte_order_mark(read_file(file, "the token file"))));
  if (token.empty() || std::any_of(token.begin(), token.end(), [](unsigned char c) { return c <= ' ' || c > '~'; }))
    throw BadInput(fmt::format("the token file {} must hold one word of printable ASCII", file.string()));
  return token;
}

}  // namespace relight::api

#include "adapters/kube/url.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <memory>
#include <set>

#include "adapters/base/text.hpp"
#include "relight/error.hpp"

namespace relight::kube {
namespace {

std::string take_curl_text(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owned(text, curl_free);
  return text ? text : "";
}

class ParsedUrl {
 public:
  ParsedUrl(std::string_view text, std::string_view origin) {
    const CURLUcode code = curl_url_set(url_.get(), CURLUPART_URL, std::string(text).c_str(),
                                        CURLU_DEFAULT_SCHEME | CURLU_NON_SUPPORT_SCHEME);
    if (code != CURLUE_OK) throw BadInput(fmt::format("{} is not a URL: {}", origin, curl_url_strerror(code)));
  }

  std::string part(CURLUPart which) const {
    char* text = nullptr;
    curl_url_get(url_.get(), which, &text, CURLU_DEFAULT_PORT);
    return take_curl_text(text);
  }

 private:
  std::unique_ptr<CURLU, void (*)(CURLU*)> url_{curl_url(), curl_url_cleanup};
};

}  // namespace

std::string ServerUrl::authority() const {
  return port == (scheme == "https" ? "443" : "80") ? host : fmt::format("{}:{}", host, port);
}

std::string ServerUrl::text() const { return fmt::format("{}://{}{}", scheme, authority(), prefix); }

ServerUrl parse_server_url(std::string_view text, std::string_view origin) {
  const ParsedUrl parsed(trim(text), origin);
  ServerUrl url{parsed.part(CURLUPART_SCHEME), parsed.part(CURLUPART_HOST), parsed.part(CURLUPART_PORT),
                parsed.part(CURLUPART_PATH)};
  if (url.scheme != "https" && url.scheme != "http") {
    throw BadInput(fmt::format("{} must start with https:// or http://, not {}://", origin, url.scheme));
  }
  for (const CURLUPart extra : {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY, CURLUPART_FRAGMENT}) {
    if (parsed.part(extra).empty()) continue;
    throw BadInput(fmt::format("{} must not hold a user name, a password, a query or a fragment", origin));
  }
  std::ranges::transform(url.host, url.host.begin(), [](unsigned char letter) { return std::tolower(letter); });
  url.prefix.erase(url.prefix.find_last_not_of('/') + 1);
  return url;
}

void check_proxy_url(const std::string& text, std::string_view origin) {
  const std::string scheme = ParsedUrl(text, origin).part(CURLUPART_SCHEME);
  if (std::set<std::string>{"http", "https", "socks5", "socks5h"}.contains(scheme)) return;
  throw BadInput(fmt::format("{} must be an http, https or socks5 proxy, not {}", origin, scheme));
}

std::string escape(std::string_view text) {
  return text.empty() ? "" : take_curl_text(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
}

}  // namespace relight::kube

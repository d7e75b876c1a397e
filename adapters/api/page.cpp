#include "adapters/api/page.hpp"

#include <map>
#include <string>

namespace relight::api {
namespace {

// Trusted Types make the browser refuse any markup made from a string, should a script ever try.
constexpr const char* content_security_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

struct PageFile {
  std::string_view type;
  std::string_view content;
};

const std::map<std::string_view, PageFile>& page_files() {
  static const std::map<std::string_view, PageFile> by_path{
#include "adapters/api/page.inc"
  };
  return by_path;
}

}  // namespace

bool is_page_file(std::string_view path) { return page_files().contains(path); }

http::Response page_reply(std::string_view path) {
  const PageFile& file = page_files().at(path);
  return {200,
          std::string(file.content),
          std::string(file.type) + "; charset=utf-8",
          {{"Content-Security-Policy", content_security_policy}, {"Referrer-Policy", "no-referrer"}}};
}

}  // namespace relight::api

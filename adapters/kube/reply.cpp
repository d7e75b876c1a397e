#include "adapters/kube/reply.hpp"

#include <fmt/format.h>

#include "adapters/base/text.hpp"
#include "adapters/kube/parse.hpp"

namespace relight::kube {
namespace {

// The API server gives the first three before it reads a request's body, and libcurl then often loses their text.
std::string words_for(int status) {
  switch (status) {
    case 401: return "Unauthorized";
    case 403: return "it is forbidden for this user";
    case 429: return "too many requests";
    default: return "the server gave no reason";
  }
}

}  // namespace

Reply read_reply(int status, std::string_view body, const Fields* wanted) {
  constexpr std::size_t max_quoted_bytes = 500;  // a proxy's error can be a whole page
  Reply reply{.delivery = Delivery::answered, .status = status};
  reply.body = parse_object(body, reply.ok() ? wanted : nullptr);
  if (reply.ok() && reply.body.is_null()) {
    return {.message = fmt::format("the server answered {}, but not with whole JSON of at most {} levels", status,
                                   max_json_depth)};
  }
  if (reply.ok()) return reply;
  reply.message = text_field(reply.body, {"message"});
  if (reply.message.empty()) reply.message = trim(body).substr(0, max_quoted_bytes);
  if (reply.message.empty()) reply.message = words_for(status);
  return reply;
}

}  // namespace relight::kube

#include "adapters/kube/reply.hpp"

#include <fmt/format.h>

#include "adapters/base/json_size.hpp"
#include "adapters/base/text.hpp"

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

// They are half of a pod, and the half that is slowest to parse. Nothing reads them, and an update that leaves them out
// keeps them. The pattern cannot occur within a string, where its quotes would be escaped.
std::string without_managed_fields(std::string_view text) {
  constexpr std::string_view opening = R"(,"managedFields":[{"manager":")";
  std::string kept;
  kept.reserve(text.size());
  for (std::size_t at = text.find(opening); at != text.npos; at = text.find(opening)) {
    const std::size_t list = at + opening.find('[');
    const std::size_t length = measure_first_container(text.substr(list));
    if (length == text.npos) break;
    kept += text.substr(0, at);
    text.remove_prefix(list + length);
  }
  kept += text;
  return kept;
}

}  // namespace

Json parse_object(std::string_view whole) {
  const std::string text = without_managed_fields(whole);
  if (measure_json(text).depth > max_json_depth) return nullptr;  // copying or printing a Json recurses
  Json value = Json::parse(text, nullptr, false);
  if (!value.is_object()) return nullptr;
  return value;
}

Reply read_reply(int status, std::string_view body) {
  constexpr std::size_t max_quoted_bytes = 500;  // a proxy's error can be a whole page
  Reply reply{.delivery = Delivery::answered, .status = status, .body = parse_object(body)};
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

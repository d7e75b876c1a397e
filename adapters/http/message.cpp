#include "adapters/http/message.hpp"

#include <netdb.h>

#include <array>
#include <cstring>

#include "adapters/base/text.hpp"

namespace relight::http {
namespace {

std::map<std::string, std::string> values_of(MHD_Connection* connection, MHD_ValueKind kind) {
  std::map<std::string, std::string> values;
  const auto add = [](void* into, MHD_ValueKind of, const char* key, const char* value) {
    const bool is_header = of == MHD_HEADER_KIND;
    const std::string text = value ? value : "";
    const auto [entry, is_new] = static_cast<decltype(values)*>(into)->emplace(is_header ? lower_case(key) : key, text);
    if (!is_new) entry->second = is_header ? text : entry->second + "," + text;
    return MHD_YES;
  };
  MHD_get_connection_values(connection, kind, add, &values);
  return values;
}

std::string peer_of(MHD_Connection* connection) {
  const sockaddr* address = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
  std::array<char, NI_MAXHOST> name{};
  getnameinfo(address, address->sa_family == AF_INET6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in), name.data(),
              name.size(), nullptr, 0, NI_NUMERICHOST);
  return name.data();
}

}  // namespace

Request read_head(MHD_Connection* connection, const char* method, const char* path) {
  return {.method = method,
          .path = path,
          .query = values_of(connection, MHD_GET_ARGUMENT_KIND),
          .headers = values_of(connection, MHD_HEADER_KIND),
          .peer = peer_of(connection)};
}

MHD_Result send_response(MHD_Connection* connection, Response response) {
  const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> native(
      MHD_create_response_from_buffer(response.body.size(), response.body.data(), MHD_RESPMEM_MUST_COPY),
      MHD_destroy_response);
  if (!native) return MHD_NO;
  MHD_add_response_header(native.get(), MHD_HTTP_HEADER_CONTENT_TYPE, response.content_type.c_str());
  for (const auto& [name, value] : response.headers) MHD_add_response_header(native.get(), name.c_str(), value.c_str());
  return MHD_queue_response(connection, response.status, native.get());
}

std::size_t unescape_without_nul(void* /*unused*/, MHD_Connection* /*connection*/, char* text) {
  return std::strstr(text, "%00") ? std::strlen(text) : MHD_http_unescape(text);
}

}  // namespace relight::http

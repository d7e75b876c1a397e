#pragma once

#include <microhttpd.h>

#include "adapters/http/server.hpp"

// Between libmicrohttpd's messages and ours.
namespace relight::http {

// All but the body.
Request read_head(MHD_Connection* connection, const char* method, const char* path);
MHD_Result send_response(MHD_Connection* connection, Response response);
// Leaves text with a %00 as it is, since libmicrohttpd would cut it there and so name something else.
std::size_t unescape_without_nul(void* /*unused*/, MHD_Connection* /*connection*/, char* text);

}  // namespace relight::http

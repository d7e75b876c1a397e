#pragma once

#include <optional>
#include <string>

struct MHD_Connection;

namespace relight::http {

// PEM text.
struct Tls {
  std::string certificate;  // and its chain
  std::string key;
  std::string client_authority;  // unless empty, every client needs a certificate that this has signed
};

// Throws BadInput, naming the file that cannot be used.
Tls read_tls(const std::string& certificate, const std::string& key,
             const std::optional<std::string>& client_authority);

// Given only an authority, libmicrohttpd asks for a certificate and then accepts any, or none.
void require_client_certificate(MHD_Connection* connection);
// The subject, as in "CN=operator,O=data".
std::string client_certificate_of(MHD_Connection* connection);

}  // namespace relight::http

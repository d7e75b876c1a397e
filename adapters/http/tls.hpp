#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

struct MHD_Connection;
struct gnutls_certificate_credentials_st;

namespace relight::http {

// PEM text, and what GnuTLS made of it.
struct Tls {
  std::string certificate;  // and its chain
  std::string key;
  std::string client_authority;  // unless empty, a client's certificate must be signed by this
  std::shared_ptr<gnutls_certificate_credentials_st> credentials;

  bool has_same_files(const Tls& other) const {
    return certificate == other.certificate && key == other.key && client_authority == other.client_authority;
  }
};

// Throws BadInput, naming the file that cannot be used.
Tls read_tls(const std::string& certificate, const std::string& key,
             const std::optional<std::string>& client_authority);

// Before the handshake. The credentials must outlive the connection.
void secure(MHD_Connection* connection, const Tls& tls, bool certificate_is_optional);

// Who a verified certificate says that a client is. It is all empty for one that has shown none.
struct ClientCertificate {
  std::string subject;  // as in "CN=operator,O=data"
  std::string common_name;
  std::vector<std::string> organizations;
};

ClientCertificate client_certificate_of(MHD_Connection* connection);

}  // namespace relight::http

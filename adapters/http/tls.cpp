#include "adapters/http/tls.hpp"

#include <fmt/format.h>
#include <gnutls/gnutls.h>
#include <gnutls/x509.h>
#include <microhttpd.h>

#include <array>
#include <memory>

#include "adapters/base/files.hpp"
#include "relight/error.hpp"

namespace relight::http {
namespace {

gnutls_datum_t as_datum(std::string& text) {
  return {reinterpret_cast<unsigned char*>(text.data()), static_cast<unsigned>(text.size())};
}

gnutls_session_t session_of(MHD_Connection* connection) {
  return static_cast<gnutls_session_t>(
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session);
}

// A client that must show a certificate and does not has been refused before this.
int verify_client(gnutls_session_t session) {
  static std::string purpose = GNUTLS_KP_TLS_WWW_CLIENT;
  gnutls_typed_vdata_st for_clients{GNUTLS_DT_KEY_PURPOSE_OID, as_datum(purpose).data, 0};
  unsigned faults = 0;
  const int result = gnutls_certificate_verify_peers(session, &for_clients, 1, &faults);
  return result == GNUTLS_E_NO_CERTIFICATE_FOUND || (result >= 0 && faults == 0)
             ? 0
             : GNUTLS_E_CERTIFICATE_VERIFICATION_ERROR;
}

std::vector<std::string> subject_parts(gnutls_x509_crt_t certificate, const char* oid) {
  std::vector<std::string> parts;
  for (std::array<char, 1024> text{};;) {
    std::size_t length = text.size();
    if (gnutls_x509_crt_get_dn_by_oid(certificate, oid, parts.size(), 0, text.data(), &length) < 0) return parts;
    parts.emplace_back(text.data(), length);
  }
}

}  // namespace

Tls read_tls(const std::string& certificate, const std::string& key,
             const std::optional<std::string>& client_authority) {
  Tls tls{read_file(certificate, "the TLS certificate"), read_file(key, "the TLS key")};
  gnutls_certificate_credentials_t made = nullptr;
  if (gnutls_certificate_allocate_credentials(&made) < 0) throw std::bad_alloc();
  tls.credentials.reset(made, gnutls_certificate_free_credentials);

  const gnutls_datum_t chain = as_datum(tls.certificate);
  const gnutls_datum_t secret = as_datum(tls.key);
  if (const int result = gnutls_certificate_set_x509_key_mem(made, &chain, &secret, GNUTLS_X509_FMT_PEM); result < 0) {
    throw BadInput(fmt::format("cannot use the TLS certificate {} with the key {}: {}", certificate, key,
                               gnutls_strerror(result)));
  }
  if (!client_authority) return tls;
  tls.client_authority = read_file(*client_authority, "the clients' authority");
  const gnutls_datum_t authority = as_datum(tls.client_authority);
  if (gnutls_certificate_set_x509_trust_mem(made, &authority, GNUTLS_X509_FMT_PEM) <= 0) {
    throw BadInput(fmt::format("the clients' authority {} holds no PEM certificate", *client_authority));
  }
  return tls;
}

// libmicrohttpd cannot renew its own credentials. And given an authority, it accepts any certificate, or none.
void secure(MHD_Connection* connection, const Tls& tls, bool certificate_is_optional) {
  if (gnutls_credentials_set(session_of(connection), GNUTLS_CRD_CERTIFICATE, tls.credentials.get()) < 0)
    throw std::bad_alloc();
  if (tls.client_authority.empty()) return;
  gnutls_certificate_server_set_request(session_of(connection),
                                        certificate_is_optional ? GNUTLS_CERT_REQUEST : GNUTLS_CERT_REQUIRE);
  gnutls_session_set_verify_function(session_of(connection), verify_client);
}

ClientCertificate client_certificate_of(MHD_Connection* connection) {
  unsigned length = 0;
  const gnutls_datum_t* chain = gnutls_certificate_get_peers(session_of(connection), &length);
  gnutls_x509_crt_t certificate = nullptr;
  if (length == 0 || gnutls_x509_crt_init(&certificate) < 0) return {};
  const std::shared_ptr<void> freed(certificate, gnutls_x509_crt_deinit);
  gnutls_datum_t subject{};
  if (gnutls_x509_crt_import(certificate, chain, GNUTLS_X509_FMT_DER) < 0 ||
      gnutls_x509_crt_get_dn3(certificate, &subject, 0) < 0) {
    return {};
  }
  const std::shared_ptr<void> text(subject.data, gnutls_free);
  const std::vector<std::string> names = subject_parts(certificate, GNUTLS_OID_X520_COMMON_NAME);
  return {{reinterpret_cast<const char*>(subject.data), subject.size},
          names.empty() ? "" : names.back(),  // as Kubernetes takes it
          subject_parts(certificate, GNUTLS_OID_X520_ORGANIZATION_NAME)};
}

}  // namespace relight::http

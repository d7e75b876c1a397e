#include "adapters/kube/material.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "adapters/base/files.hpp"
#include "adapters/base/text.hpp"
#include "relight/error.hpp"

namespace relight::kube {
namespace {

constexpr std::size_t max_token_bytes = std::size_t{64} << 10;

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char byte) { return byte < 0x20 || byte == 0x7f; });
}

bool holds(const Material& material, std::string_view words) { return material.text.find(words) != std::string::npos; }

[[noreturn]] void refuse_material(const Material& material, std::string_view cause) {
  throw BadInput(material.file.empty() ? fmt::format("{} {}", material.origin, cause)
                                       : fmt::format("{}: {} {}", material.origin, material.file, cause));
}

void load_text(Material& material) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (!material.file.empty()) material.text = read_file(material.file, material.origin + ",");
  if (material.text.starts_with(byte_order_mark)) material.text.erase(0, byte_order_mark.size());
  material.text = std::string(trim(material.text));
}

void load_token(Material& token) {
  if (!token.given()) return;
  load_text(token);
  if (token.text.empty()) refuse_material(token, "is empty");
  if (token.text.size() > max_token_bytes) refuse_material(token, "is over the limit of 64 KiB");
  if (has_control_character(token.text)) refuse_material(token, "holds a line break or another control character");
}

void load_key(Material& key) {
  if (!key.given()) return;
  load_text(key);
  if (!holds(key, "PRIVATE KEY-----")) refuse_material(key, "holds no PEM private key");
  if (holds(key, "BEGIN ENCRYPTED") || holds(key, "4,ENCRYPTED")) {
    refuse_material(key, "is encrypted, which is not supported");
  }
}

}  // namespace

void load_certificates(Material& certificates) {
  if (!certificates.given()) return;
  load_text(certificates);
  if (!holds(certificates, "-----END CERTIFICATE-----")) refuse_material(certificates, "holds no PEM certificate");
}

void load_credentials(Credentials& credentials) {
  load_token(credentials.token);
  load_certificates(credentials.certificate);
  load_key(credentials.key);
  if (credentials.certificate.given() == credentials.key.given()) return;
  if (credentials.key.given()) refuse_material(credentials.key, "comes without a client certificate");
  refuse_material(credentials.certificate, "comes without a client key");
}

std::string header_line(std::string_view name, std::string_view value, std::string_view origin) {
  // libcurl drops a header with no value, and the request would then go out under our own name.
  if (trim(value).empty()) throw BadInput(fmt::format("{} is empty", origin));
  if (has_control_character(value)) {
    throw BadInput(fmt::format("{} holds a line break or another control character", origin));
  }
  return fmt::format("{}: {}", name, value);
}

}  // namespace relight::kube

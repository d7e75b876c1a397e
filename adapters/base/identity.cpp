#include "adapters/base/identity.hpp"

#include <fmt/format.h>

#include "adapters/base/crypto.hpp"

namespace relight {

// Neither a namespace nor a number holds a slash, so the hashed texts are unambiguous.
std::string id_label(const std::string& ns, const std::string& id) {
  return sha256_hex(fmt::format("{}/{}", ns, id)).substr(0, 32);
}

std::string name_token(const std::string& ns, const std::string& id, int attempt) {
  return sha256_hex(fmt::format("{}/{}/{}", ns, id, attempt)).substr(0, 16);
}

std::string random_app_id() { return "spark-" + random_hex(32); }

}  // namespace relight

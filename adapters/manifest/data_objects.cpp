#include "adapters/manifest/data_objects.hpp"

#include <fmt/format.h>

#include "adapters/base/crypto.hpp"
#include "adapters/manifest/tables.hpp"
#include "adapters/spark/validation.hpp"
#include "relight/error.hpp"

namespace relight::manifest {
namespace {

// The API server takes no spaces inside base64, which a folded YAML line has.
void respell_base64(Json& body, const char* part) {
  if (!body.contains(part)) return;
  for (const auto& entry : body[part].items()) {
    const auto bytes = base64_decode(entry.value().get<std::string>());
    if (!bytes) throw BadInput(fmt::format("{}[{}] is not base64", part, entry.key()));
    entry.value() = base64_encode(*bytes);
  }
}

// Server-side apply does not track stringData, so a key that left the file would never be removed.
void fold_string_data(Json& secret) {
  for (const auto& [key, value] : field(secret, {"stringData"}).items())
    secret["data"][key] = base64_encode(value.get<std::string>());
  secret.erase("stringData");
}

}  // namespace

Resource read_data_object(Json body, const std::string& ns, std::vector<std::string>& warnings) {
  static const schema::Schema secret{schema::object_fields(), schema::data_fields(), schema::secret_fields()};
  static const schema::Schema config_map{schema::object_fields(), schema::data_fields(), schema::config_map_fields()};
  const bool is_secret = body["kind"] == "Secret";
  warnings = (is_secret ? secret : config_map).check(body);
  respell_base64(body, is_secret ? "data" : "binaryData");
  fold_string_data(body);
  body["metadata"]["namespace"] = ns;
  Resource object{core_collection(ns, is_secret ? "secrets" : "configmaps"), std::move(body)};
  spark::validate(object);
  return object;
}

}  // namespace relight::manifest

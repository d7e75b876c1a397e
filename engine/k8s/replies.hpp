#pragma once

#include <optional>
#include <string>

#include "relight/cause.hpp"
#include "relight/cluster.hpp"
#include "relight/error.hpp"

// What the API server's replies mean.
namespace relight {

// The same request may get another answer soon.
bool is_transient(const std::string& method, const Reply& reply);
// The server understood the request and said no. It would say so again.
bool is_refusal(const Reply& reply);
// A write with this reply may have been applied, or may be later.
bool is_in_doubt(const Reply& reply);
bool was_sent(const Reply& reply);
// Asking again later may work: the server was busy or out of reach.
bool is_overload(const Reply& reply);

// A Status has no field that tells these apart, so these three are the only readers of the server's words.
Cause::Code code_of(const Reply& failure);
// A quota has refused an object that it would refuse even if nothing were used.
bool exceeds_whole_quota(const Reply& failure);
struct MissingPermission {
  std::string verb;
  std::string resource;
  std::optional<std::string> ns;
};
// From any message that quotes the authorizer. A quota or a policy answers 403 too, in other words.
std::optional<MissingPermission> missing_permission_in(const std::string& message);

// The server's words for a create name neither the kind nor its group if it serves no such thing. These do.
Reply naming_a_missing_kind(const Json& object, Reply failure);
// "cannot create Service etl/pi-svc: the server's own words (HTTP 403)"
std::string describe_failure(const std::string& action, const Reply& reply);
Cause cause_of_failure(const std::string& action, const Reply& reply);
tl::unexpected<Error> read_failure(const std::string& action, const Reply& reply);

}  // namespace relight

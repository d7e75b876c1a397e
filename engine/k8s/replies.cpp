#include "engine/k8s/replies.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "relight/pod_requests.hpp"

namespace relight {
namespace {

// What stands between `opening` and the next quotation mark.
std::optional<std::string> quoted_after(const std::string& message, const std::string& opening) {
  const std::size_t found = message.find(opening);
  if (found == std::string::npos) return std::nullopt;
  const std::size_t start = found + opening.size();
  return message.substr(start, message.find('"', start) - start);
}

// "requested: pods=1,requests.cpu=2, used: ..."
Amounts amounts_after(std::string_view message, std::string_view opening) {
  Amounts amounts;
  const std::size_t found = message.find(opening);
  std::string_view rest = found == message.npos ? "" : message.substr(found + opening.size());
  for (rest = rest.substr(0, rest.find(' ')); rest.find('=') != rest.npos;) {
    const std::string_view entry = rest.substr(0, rest.find(','));
    const std::size_t equals = entry.find('=');
    if (const auto amount = parse_quantity(entry.substr(equals + 1)))
      amounts[std::string(entry.substr(0, equals))] = *amount;
    rest.remove_prefix(std::min(entry.size() + 1, rest.size()));
  }
  return amounts;
}

}  // namespace

bool is_transient(const std::string& method, const Reply& reply) {
  if (reply.delivery != Delivery::answered) return reply.delivery != Delivery::unusable;
  // On a create this is contention for a quota. On other writes it is a precondition, which stays failed.
  const bool contention = method == "POST" && text_field(reply.body, {"reason"}) == "Conflict";
  return reply.status >= 500 || reply.status == 408 || reply.status == 429 || (reply.status == 409 && contention);
}

bool is_refusal(const Reply& reply) {
  // A 401 is about this process's credentials, and another process may have better ones.
  return reply.delivery == Delivery::answered && !reply.ok() && !reply.is(401) && !is_transient("", reply);
}

bool is_in_doubt(const Reply& reply) {
  return reply.delivery == Delivery::unknown || (reply.delivery == Delivery::answered && reply.status >= 500);
}

bool is_overload(const Reply& reply) {
  return is_transient("POST", reply) && !(reply.delivery == Delivery::answered && reply.status >= 500);
}

bool was_sent(const Reply& reply) {
  return reply.delivery == Delivery::answered || reply.delivery == Delivery::unknown;
}

Cause::Code code_of(const Reply& failure) {
  const auto says = [&](std::string_view words) { return failure.message.find(words) != std::string::npos; };
  if (failure.is(403) && says("exceeded quota")) return Cause::Code::quota;
  if (failure.is(403) && says("failed quota") && says("must specify")) return Cause::Code::quota_needs_limit;
  if (failure.message.starts_with("admission webhook")) return Cause::Code::webhook;
  if (missing_permission_in(failure.message)) return Cause::Code::forbidden;
  if (says("\"system:anonymous\"")) return Cause::Code::anonymous;
  if (failure.is(400) && says("cannot be handled as a Pod")) return Cause::Code::undecodable;
  if (failure.is(422) && says("schedulingGates")) return Cause::Code::gate_with_node;
  if (failure.is(401)) return Cause::Code::unauthorized;
  if (failure.is(403) || says("ValidatingAdmissionPolicy")) return Cause::Code::denied;
  if (text_field(failure.body, {"reason"}) == "AlreadyExists") return Cause::Code::name_taken;
  return failure.is(400) || failure.is(404) || failure.is(413) || failure.is(422) ? Cause::Code::invalid
                                                                                  : Cause::Code::other;
}

bool exceeds_whole_quota(const Reply& failure) {
  Amounts requested = amounts_after(failure.message, "requested: ");
  return std::ranges::any_of(amounts_after(failure.message, "limited: "),
                             [&](const auto& limit) { return requested[limit.first] > limit.second; });
}

std::optional<MissingPermission> missing_permission_in(const std::string& message) {
  for (const char* verb : {"create", "get", "list", "watch", "patch", "update", "delete"}) {
    if (const auto resource = quoted_after(message, fmt::format("cannot {} resource \"", verb)))
      return MissingPermission{verb, *resource, quoted_after(message, "\" in the namespace \"")};
  }
  return std::nullopt;
}

Reply naming_a_missing_kind(const Json& object, Reply failure) {
  const std::string& version = text_field(object, {"apiVersion"});
  const bool names_nothing = failure.is(404) && text_field(failure.body, {"details", "kind"}).empty();
  if (names_nothing && code_of(failure) == Cause::Code::invalid && version != "v1")
    failure.message = "the cluster has no such kind in " + version;
  return failure;
}

Cause cause_of_failure(const std::string& action, const Reply& reply) {
  return {describe_failure(action, reply), code_of(reply)};
}

tl::unexpected<Error> read_failure(const std::string& action, const Reply& reply) {
  return tl::unexpected(Error{Error::Kind::failed, describe_failure(action, reply), is_overload(reply)});
}

std::string describe_failure(const std::string& action, const Reply& reply) {
  const std::string status = reply.delivery == Delivery::answered ? fmt::format(" (HTTP {})", reply.status) : "";
  return fmt::format("cannot {}: {}{}", action, reply.message, status);
}

}  // namespace relight

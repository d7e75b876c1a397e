#include "engine/k8s/replies.hpp"

#include <gtest/gtest.h>

namespace relight {
namespace {

constexpr const char* rbac_message =
    R"(pods is forbidden: User "ada" cannot create resource "pods" in API group "" in the namespace "etl")";

TEST(Status, ACauseNeedsItsCodeAndItsWords) {
  const auto cause = [](int status, const char* message) {
    return code_of({.delivery = Delivery::answered, .status = status, .message = message});
  };
  EXPECT_EQ(cause(400, R"(Pod in version "v1" cannot be handled as a Pod: json)"), Cause::Code::undecodable);
  EXPECT_EQ(cause(400, "admission webhook does not support dry run"), Cause::Code::webhook);
  EXPECT_EQ(cause(403, R"(pods "pi" is forbidden: exceeded quota: cpu)"), Cause::Code::quota);
  EXPECT_EQ(cause(403, R"(pods "pi" is forbidden: failed quota: q: must specify limits.cpu for: a)"),
            Cause::Code::quota_needs_limit);
  EXPECT_EQ(cause(422, R"(pods "pi" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request)"),
            Cause::Code::denied);
  EXPECT_EQ(cause(401, "Unauthorized"), Cause::Code::unauthorized);
  EXPECT_EQ(cause(500, "exceeded quota"), Cause::Code::other);
  EXPECT_EQ(cause(403, rbac_message), Cause::Code::forbidden);
  EXPECT_EQ(cause(403, R"(forbidden: User "system:anonymous" cannot get path "/api")"), Cause::Code::anonymous);
}

TEST(Status, OnlyTheServersOwnBare404MeansAMissingKind) {
  const auto said = [](const char* version, const char* message, const Json& body = {}) {
    const Reply reply{.delivery = Delivery::answered, .status = 404, .body = body, .message = message};
    return naming_a_missing_kind({{"apiVersion", version}}, reply).message;
  };
  EXPECT_EQ(said("example.com/v1", "404 page not found"), "the cluster has no such kind in example.com/v1");
  EXPECT_EQ(said("v1", "404 page not found"), "404 page not found");
  EXPECT_EQ(said("example.com/v1", "admission webhook: no queue"), "admission webhook: no queue");
  EXPECT_EQ(said("example.com/v1", "no etl", {{"details", {{"kind", "namespaces"}}}}), "no etl");
}

TEST(Status, OnlyTheAuthorizerNamesAMissingPermission) {
  const MissingPermission missing = missing_permission_in(rbac_message).value_or(MissingPermission());
  EXPECT_EQ(missing.verb, "create");
  EXPECT_EQ(missing.resource, "pods");
  EXPECT_EQ(missing.ns, "etl");
  EXPECT_FALSE(missing_permission_in(R"(cannot create Pod etl/pi: pods "pi" is forbidden: exceeded quota)"));
}

}  // namespace
}  // namespace relight

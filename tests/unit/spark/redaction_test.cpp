#include "adapters/spark/redaction.hpp"

#include "tests/unit/spark/fixture.hpp"

namespace relight::spark {
namespace {

using Hiding = Submitting;

std::string marked(std::string text) {
  for (std::size_t at = text.find('#'); at != text.npos; at = text.find('#')) text.replace(at, 1, redaction_mark);
  return text;
}

TEST(Messages, KnownValuesAreHiddenAsTheServerQuotesThem) {
  const std::vector<std::string> secrets{"hunter2", "hunter2-too", "a\"b\nc d", "on"};
  EXPECT_EQ(without_secrets(R"(Invalid value: "x-hunter2-too", "a\"b\nc d" and "on": not one of)", secrets),
            marked(R"(Invalid value: "x-#", "#" and "#": not one of)"));
}

TEST(Messages, WhatLooksSecretIsHiddenUnknown) {
  EXPECT_EQ(without_secrets("bad env \"DB_PASSWORD=abc\", -Dtoken='a b' or jdbc://ada:pw@db/x, a=b"),
            marked("bad env \"DB_PASSWORD=#\", -Dtoken='#' or jdbc://#@db/x, a=b"));
  const std::string quota = "secrets \"s\" is forbidden: exceeded quota: q, used: count/secrets=10";
  EXPECT_EQ(without_secrets(quota), quota);
}

TEST_F(Hiding, APlanListsItsSecretsButNotRelightsOwnCredentials) {
  operands.insert(operands.end(), {"--password", "in-arguments"});
  const Plan plan =
      planned({"K.driverEnv.DB_PASSWORD=in-environment", "K.authenticate.driver.oauthToken=in-a-file",
               "K.authenticate.submission.oauthToken=relights-own", "K.container.image.pullSecrets=regcred",
               "spark.redaction.regex=private", "spark.private=by-pattern", "spark.plain=in-the-open"});
  EXPECT_THAT(plan.secrets,
              testing::IsSupersetOf({"in-arguments", "in-environment", "in-a-file", "aW4tYS1maWxl", "by-pattern"}));
  for (const char* value : {"relights-own", "regcred", "in-the-open"})
    EXPECT_THAT(plan.secrets, testing::Not(testing::Contains(value)));
}

TEST_F(Hiding, ASecretSettingIsHiddenUnderEveryOtherName) {
  operands.emplace_back("--key=hunter2");
  const Words settings{"spark.redaction.regex=driverEnv", "K.driverEnv.A=hunter2", "K.driver.label.token=hunter3",
                       "K.node.selector.secret=hunter4", "K.driver.label.team=data"};
  const Application application = resolved(settings);
  const Plan plan = planned(settings);
  EXPECT_THAT(to_text({application.job.details, redacted(plan, application)}),
              testing::Not(testing::HasSubstr("hunter")));
  EXPECT_EQ(labels_for_history(plan.pod.body, plan.secrets), (Labels{{"team", "data"}, {"token", marked("#")}}));
}

TEST_F(Hiding, ARefusalDoesNotQuoteASecretSetting) {
  EXPECT_THAT(resolving({"K.driver.label.token=hunter 2"}), is_refused(marked("token is \"#\"")));
}

}  // namespace
}  // namespace relight::spark

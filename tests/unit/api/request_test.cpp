#include <gmock/gmock.h>

#include "adapters/api/replies.hpp"
#include "adapters/api/submit_request.hpp"
#include "adapters/spark/render.hpp"
#include "tests/unit/api/sample.hpp"

namespace relight::api {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string rejection_of(const std::string& body) {
  try {
    parse_submit(body, {});
    return "accepted";
  } catch (const BadRequest& rejection) {
    return std::string(rejection.code.name) + ": " + rejection.what();
  } catch (const BadInput& error) {
    return std::string(code::bad_request.name) + ": " + error.what();
  }
}

Json sample_with(const char* name, Json value) {
  Json body = sample_body();
  body[name] = std::move(value);
  return body;
}

Plan plan_of(const Json& body) {
  return spark::render(parse_submit(body.dump(), {}).application,
                       {std::string(16, 'a'), "spark-" + std::string(32, 'b')}, {}, {});
}

TEST(ParsedSubmit, TheDaemonsSparkVersionCountsUnlessTheRequestNamesOne) {
  EXPECT_EQ(parse_submit(sample_body().dump(), {}, "3.5.3").application.spark_version, "3.5.3");
  const Json naming_one = sample_body({"--conf=spark.relight.sparkVersion=4.0.0"});
  EXPECT_EQ(parse_submit(naming_one.dump(), {}, "3.5.3").application.spark_version, "4.0.0");
}

TEST(ParsedSubmit, AnIdIsTakenAsItIsWritten) {
  const ParsedSubmit parsed = parse_submit(sample_with("submission_id", "${env:HOME}/é").dump(), {});
  EXPECT_EQ(parsed.id, "${env:HOME}/é");
  EXPECT_EQ(parsed.application.job.id, parsed.id);
}

TEST(ParsedSubmit, AMadeUpIdIsNotTheCallersOwn) {
  for (const Json& none : {Json(), Json("")}) {
    const ParsedSubmit parsed = parse_submit(sample_with("submission_id", none).dump(), {});
    EXPECT_THAT(parsed.id,
                testing::MatchesRegex("G-[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"));
    EXPECT_EQ(parsed.application.job.id, std::nullopt);
  }
}

TEST(ParsedSubmit, TheIdSettingMayNotContradictTheId) {
  Json body = sample_body({"--conf", "spark.relight.id=other"});
  EXPECT_THAT(rejection_of(body.dump()), HasSubstr("differs"));
  body.erase("submission_id");
  EXPECT_EQ(parse_submit(body.dump(), {}).id, "other");
}

TEST(ParsedSubmit, AMalformedBodyIsABadRequest) {
  for (const std::string& body :
       {std::string(), std::string("[]"), std::string("{}"), std::string(R"({"a": "secret)"), std::string("\"\xff\""),
        std::string("1e999"), sample_with("submission_id", 7).dump(),
        sample_with("submission_id", std::string(513, 'a')).dump(), sample_with("spark_submit_args", "--help").dump(),
        sample_with("spark_submit_args", {1}).dump(), sample_body({"--name", std::string("a\0b", 3)}).dump(),
        sample_with("driver_pod_template", "spec: {}").dump()}) {
    EXPECT_THAT(rejection_of(body), AllOf(StartsWith("BAD_REQUEST"), Not(HasSubstr("secret")))) << body;
  }
}

TEST(ParsedSubmit, LimitsAreStated) {
  const auto nested = [](int depth) { return Json::parse(std::string(depth, '[') + std::string(depth, ']')); };
  EXPECT_EQ(rejection_of(sample_with("later", nested(63)).dump()), "accepted");
  EXPECT_THAT(rejection_of(sample_with("later", nested(64)).dump()), HasSubstr("limit of 64 levels"));
  EXPECT_THAT(rejection_of(sample_with("later", std::vector<int>(50'000)).dump()), HasSubstr("limit of 50000 values"));
}

TEST(ParsedSubmit, AByteOrderMarkAndCrlfChangeNothing) {
  EXPECT_EQ(parse_submit("\xef\xbb\xbf" + sample_body().dump() + "\r\n", {}).application.job.settings_digest,
            parse_submit(sample_body().dump(), {}).application.job.settings_digest);
}

TEST(ParsedSubmit, NoFileIsRead) {
  for (const char* key :
       {"driver.podTemplateFile", "executor.podTemplateFile", "kerberos.krb5.path", "authenticate.driver.caCertFile",
        "authenticate.driver.oauthTokenFile", "authenticate.submission.clientKeyFile"}) {
    EXPECT_THAT(rejection_of(sample_body({"--conf", std::string("spark.kubernetes.") + key + "=" __FILE__}).dump()),
                AllOf(StartsWith("INVALID_SPARK_SUBMIT_ARGS"), HasSubstr("reads none")));
  }
  EXPECT_THAT(rejection_of(sample_body({"--properties-file", __FILE__}).dump()), HasSubstr("reads none"));
  EXPECT_THAT(rejection_of(sample_body({"--kubeconfig", __FILE__}).dump()), HasSubstr("uses its own"));
  const Json in_the_pod = sample_body({"--conf", "spark.kubernetes.authenticate.driver.mounted.oauthTokenFile=/token"});
  EXPECT_EQ(rejection_of(in_the_pod.dump()), "accepted");
}

TEST(ParsedSubmit, TheEnvironmentIsNotRead) {
  ASSERT_EQ(setenv("ORDER_TEST", "private", 1), 0);
  const Plan plan = plan_of(sample_body({"--conf", "spark.kubernetes.container.image=spark:${env:ORDER_TEST}"}));
  EXPECT_EQ(plan.pod.body["spec"]["containers"][0]["image"], "spark:${env:ORDER_TEST}");
}

TEST(ParsedSubmit, RealSparkIsNeverNeeded) {
  for (const std::vector<std::string>& words : {std::vector<std::string>{"--keytab", "k", "--principal", "p"},
                                                {"--conf", "spark.relight.renderer=spark"},
                                                {"--deploy-mode", "client"},
                                                {"--kill", "etl:*"},
                                                {"--version"}}) {
    EXPECT_THAT(rejection_of(sample_body(words).dump()),
                AllOf(StartsWith("INVALID_SPARK_SUBMIT_ARGS"), Not(HasSubstr("SPARK_HOME"))));
  }
}

TEST(ParsedSubmit, TheUsualContainerIsTheDriverWhereverItStands) {
  const Json pod = Json::parse(R"({"metadata": {"creationTimestamp": null}, "spec": {"containers": [
      {"name": "proxy", "image": "proxy"}, {"name": "spark-kubernetes-driver", "resources": {}}]}})");
  EXPECT_EQ(plan_of(sample_with("driver_pod_template", pod)).driver_container, "spark-kubernetes-driver");
  Json body = sample_body({"--conf", "spark.kubernetes.driver.podTemplateContainerName=proxy"});
  body["driver_pod_template"] = pod;
  EXPECT_EQ(plan_of(body).driver_container, "proxy");
}

TEST(ParsedSubmit, EitherTemplateIsChecked) {
  for (const char* name : {"driver_pod_template", "executor_pod_template"}) {
    EXPECT_THAT(rejection_of(sample_with(name, Json::parse(R"({"spec": {"containers": 3}})")).dump()),
                AllOf(StartsWith("INVALID_POD_TEMPLATE"), HasSubstr(name)));
  }
}

}  // namespace
}  // namespace relight::api

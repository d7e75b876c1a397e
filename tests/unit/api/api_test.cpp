#include "adapters/api/api.hpp"

#include <gmock/gmock.h>

#include "adapters/api/replies.hpp"
#include "adapters/base/crypto.hpp"
#include "tests/unit/api/sample.hpp"
#include "tests/unit/support/bad_input.hpp"
#include "tests/unit/support/temp_dir.hpp"

namespace relight::api {
namespace {

// Stalls every submit and question until the test ends it.
struct StalledBackend : Backend {
  void submit(ParsedSubmit /*parsed*/, Callback<SubmissionResult> done) override { submits.push_back(std::move(done)); }
  void cancel(const std::string& /*ns*/, const std::string& /*id*/, const std::string& /*actor*/,
              Callback<std::optional<SubmissionResult>> done) override {
    done(std::nullopt);
  }
  void find(Query /*query*/, Callback<std::vector<Submission>> done) override { done({}); }
  void list_namespaces(Callback<std::vector<std::string>> done) override { done({}); }
  void count(Callback<Census> done) override { done({}); }
  void read_history(HistoryCall /*call*/, Callback<http::Response> done) override {
    questions.push_back(std::move(done));
  }
  void read_log(const Submission& /*record*/, const LogQuery& /*query*/, Callback<LogAnswer> done) override {
    done({});
  }
  bool is_ready() const override { return true; }
  Result<void> check_write_lock() const override { return {}; }
  Result<void> check_journal() const override { return journal; }

  std::vector<Callback<SubmissionResult>> submits;
  std::vector<Callback<http::Response>> questions;
  Result<void> journal;
};

// Nobody is asked about a caller who is an administrator.
struct NoCluster : Cluster {
  void send(Request request, std::function<void(Reply)> /*on_reply*/) override { ADD_FAILURE() << request.path; }
  Subscription watch(std::string /*collection*/, WatchHandlers /*handlers*/) override { return {}; }
};

struct Routes : testing::Test {
  // Zero while there is no answer.
  int status(const std::string& method, const std::string& path, const std::string& body = "") {
    auto answered = std::make_shared<int>(0);
    api.handle({method, path, {}, {{"content-type", "Application/JSON; charset=utf-8"}}, body}, {"tester"},
               [answered](const http::Response& reply) { *answered = reply.status; });
    return *answered;
  }
  int submit(std::size_t padding = 0) {
    return status("POST", "/api/v1/spark-submit", sample_body().dump() + std::string(padding, ' '));
  }

  StalledBackend backend;
  Metrics metrics;
  Loop loop;
  NoCluster cluster;
  Reviews reviews{cluster, loop};
  Api api{backend, reviews, metrics,
          loop,    {},      {.submits = 2, .more_requests = 1, .history_calls = 2, .body_bytes = 2000}};
};

TEST_F(Routes, AFullQueueRefusesSubmitsButNotCancelsOrProbes) {
  EXPECT_EQ(submit(), 0);
  EXPECT_EQ(submit(), 0);
  EXPECT_EQ(submit(), 503);
  EXPECT_EQ(status("DELETE", "/api/v1/submissions/a"), 404);
  EXPECT_EQ(status("GET", "/metrics"), 200);
  backend.submits.front()(fail(Error::Kind::failed, "refused"));
  EXPECT_EQ(submit(), 0);
}

TEST_F(Routes, SlowQuestionsLeaveRoomToCancel) {
  EXPECT_EQ(status("GET", "/api/v1/summary"), 0);
  EXPECT_EQ(status("GET", "/api/v1/submissions"), 0);
  EXPECT_EQ(status("GET", "/api/v1/attention"), 503);
  EXPECT_EQ(status("DELETE", "/api/v1/submissions/a"), 404);
  EXPECT_EQ(status("GET", "/"), 200);
  backend.questions.front()(fail(Error::Kind::failed, "it took too long"));
  EXPECT_EQ(status("GET", "/api/v1/attention"), 0);
}

TEST_F(Routes, BodiesInFlightShareALimit) {
  EXPECT_EQ(submit(1000), 0);
  EXPECT_EQ(submit(1000), 503);
  backend.submits.front()(fail(Error::Kind::failed, "refused"));
  EXPECT_EQ(submit(1000), 0);
}

TEST_F(Routes, ARejectedRequestIsNotLeftInFlight) {
  EXPECT_EQ(status("POST", "/api/v1/spark-submit", "{"), 400);
  EXPECT_EQ(api.in_flight(), 0);
}

TEST_F(Routes, AFailedJournalFailsBothProbes) {
  backend.journal = fail(Error::Kind::failed, "disk I/O error");
  EXPECT_EQ(status("GET", "/healthz"), 503);
  EXPECT_EQ(status("GET", "/readyz"), 503);
}

TEST(Replies, ARollbackIsNamedByItsCause) {
  const auto code_for = [](int status, bool of_pod) {
    const SubmissionResult answer{
        .record = {.state = State::rolled_back}, .refused_with = status, .pod_refused = of_pod};
    return Json::parse(submit_reply(answer, false).body)["error_code"];
  };
  EXPECT_EQ(code_for(409, true), "DRIVER_POD_ALREADY_EXISTS");
  EXPECT_EQ(code_for(409, false), "INTERNAL_SERVER_ERROR");
  EXPECT_EQ(code_for(422, true), "INVALID_POD_TEMPLATE");
  EXPECT_EQ(code_for(422, false), "INVALID_SPARK_SUBMIT_ARGS");
  EXPECT_EQ(code_for(404, true), "INVALID_SPARK_SUBMIT_ARGS");
  EXPECT_EQ(code_for(403, true), "INTERNAL_SERVER_ERROR");
  EXPECT_EQ(code_for(429, true), "SUBMITTER_OVERLOADED");
}

TEST(Replies, OnlyADriverThatWasReleasedIsASuccess) {
  EXPECT_EQ(submit_reply({.record = {.state = State::created}, .unsettled = "no answer"}, false).status, 503);
  EXPECT_EQ(submit_reply({.record = {.state = State::cancelled}, .is_repeat = true}, false).status, 409);
  EXPECT_EQ(submit_reply({.record = {.state = State::lost}}, false).status, 500);
  EXPECT_EQ(submit_reply({.record = {.state = State::failed}, .is_repeat = true}, false).status, 200);
}

int guard_status(const Guard& guard, std::map<std::string, std::string> headers) {
  headers.emplace("host", "localhost:8080");
  return guard.refusal({.headers = std::move(headers)}).value_or(http::Response()).status;
}

TEST(Guard, OnlyTheWholeTokenPasses) {
  const Guard guard{.token = "a:b"};
  for (const std::string& good : {std::string("Bearer a:b"), std::string("bearer  a:b"),
                                  "Basic " + base64_encode("ada:a:b"), "Basic " + base64_encode(":a:b")})
    EXPECT_EQ(guard_status(guard, {{"authorization", good}}), 200) << good;
  for (const std::string& bad : {std::string(), std::string("Bearer"), std::string("Bearer a:"), std::string("a:b"),
                                 std::string("Bearer a:bc"), std::string("Basic a:b"), "Basic " + base64_encode("a:b")})
    EXPECT_EQ(guard_status(guard, {{"authorization", bad}}), 401) << bad;
}

TEST(Guard, WithNoCredentialsOnlyTheOwnUserAndRootPass) {
  const Guard guard{.own_user = "ada"};
  const auto from = [](http::PeerUser user) {
    return http::Request{.headers = {{"host", "localhost"}}, .peer = "127.0.0.1", .peer_user = user};
  };
  for (const auto user : {http::PeerUser::stranger, http::PeerUser::unknown})
    EXPECT_EQ(guard.refusal(from(user)).value_or(http::Response()).status, 403);
  for (const auto user : {http::PeerUser::own, http::PeerUser::root}) EXPECT_FALSE(guard.refusal(from(user)));
  EXPECT_EQ(guard.principal(from(http::PeerUser::own)).actor, "ada@127.0.0.1");
  EXPECT_EQ(guard.principal(from(http::PeerUser::root)).actor, "root@127.0.0.1");
}

TEST(Guard, HostCountsOnLoopbackAndOriginEverywhere) {
  EXPECT_EQ(guard_status({}, {{"host", "page.test:8080"}}), 403);
  EXPECT_EQ(guard_status({.more_hosts = {"Page.test"}}, {{"host", "page.test:8080"}}), 200);
  EXPECT_EQ(guard_status({.on_loopback = false}, {{"host", "page.test:8080"}}), 200);
  EXPECT_EQ(guard_status({}, {{"origin", "http://localhost:8080"}}), 200);
  for (const char* origin : {"null", "http://page.test", "http://localhost:3000"})
    EXPECT_EQ(guard_status({.on_loopback = false}, {{"origin", origin}}), 403) << origin;
}

TEST(Guard, ThePagesFilesNeedTheTokenWhateverTheirOrigin) {
  http::Request script{.path = "/page/main.js", .headers = {{"host", "localhost"}, {"origin", "https://proxy.test"}}};
  const Guard guard{.token = "word"};
  EXPECT_EQ(guard.refusal(script).value_or(http::Response()).status, 401);
  script.headers["authorization"] = "Bearer word";
  EXPECT_FALSE(guard.refusal(script));
  script.path = "/api/v1/status";
  EXPECT_EQ(guard.refusal(script).value_or(http::Response()).status, 403);
}

TEST(Guard, ATokenFileHoldsOneWord) {
  const TempDir dir;
  EXPECT_EQ(read_token(dir.write("token", "\xef\xbb\xbf word \r\n")), "word");
  for (const char* text : {"", "\r\n", "one\ntwo", "\xff\xfeword"})
    EXPECT_THAT([&] { read_token(dir.write("token", text)); }, is_refused("one word"));
}

}  // namespace
}  // namespace relight::api

#include "adapters/kube/client.hpp"

#include <gmock/gmock.h>

#include <memory>
#include <set>

#include "adapters/kube/parse.hpp"
#include "adapters/kube/reply.hpp"
#include "tests/unit/kube/scripted_server.hpp"
#include "tests/unit/support/temp_dir.hpp"

namespace relight::kube {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class Sending : public testing::Test {
 protected:
  Client& client() {
    if (!made) made = std::make_unique<Client>(loop, connection);
    return *made;
  }

  Reply post() {
    Reply result;
    client().send({"POST", "/pods", "{}"}, [&](Reply reply) {
      result = std::move(reply);
      loop.stop();
    });
    loop.run();
    return result;
  }

  Reply answered_with(int status, const std::string& body, const std::string& headers = "") {
    server.on_request = [=](int peer) { ScriptedServer::answer(peer, status, body, headers); };
    return post();
  }

  void use_plugin(const std::string& script) { connection.user.plugin = ExecPlugin{{"/bin/sh", "-c", script}}; }

  void run_for(Millis time) {
    const auto timer = loop.after(time, [&] { loop.stop(); });
    loop.run();
  }

  Loop loop;
  ScriptedServer server{loop};
  Connection connection{.server = server.url + "/prefix"};
  std::unique_ptr<Client> made;
};

TEST_F(Sending, RefusalsAreQuotedAndNeverRetriedOrFollowed) {
  EXPECT_EQ(answered_with(403, R"({"kind":"Status","message":"quota"})").message, "quota");
  const Reply throttled = answered_with(429, "Too many requests\n", "Retry-After: 2\r\n");
  EXPECT_EQ(throttled.message, "Too many requests");
  EXPECT_EQ(throttled.retry_after, 2s);
  EXPECT_EQ(answered_with(307, "", "Location: /elsewhere\r\n").status, 307);
  EXPECT_TRUE(answered_with(401, "").is(401));
  EXPECT_THAT(server.requests, testing::AllOf(testing::SizeIs(4), testing::Each(HasSubstr("POST /prefix/pods "))));
}

TEST_F(Sending, ASuccessWithoutWholeJsonIsUnknown) {
  const auto nested = [](int depth) {
    return "{\"a\":" + std::string(depth - 1, '[') + std::string(depth - 1, ']') + "}";
  };
  for (const std::string& body :
       {std::string(), std::string("{\"a\":"), std::string("12"), nested(max_json_depth + 1)}) {
    EXPECT_EQ(answered_with(201, body).delivery, Delivery::unknown) << body;
  }
  EXPECT_TRUE(answered_with(201, nested(max_json_depth)).ok());
  EXPECT_TRUE(answered_with(201, R"({"a":"\")" + std::string(500, '[') + "\"}").ok());
}

TEST_F(Sending, WholeJsonIsAnAnswerThoughItsEndIsNeverReported) {
  const auto chunk = [](const std::string& text) { return fmt::format("{:x}\r\n{}\r\n", text.size(), text); };
  Subscription rest;
  server.on_request = [&](int peer) {
    ScriptedServer::write(peer, "HTTP/1.1 201 X\r\nTransfer-Encoding: chunked\r\n\r\n" + chunk("{\"a\":{}\n"));
    rest = loop.after(300ms, [=] { ScriptedServer::write(peer, chunk(",\"b\":1}\n")); });
  };
  const Reply reply = post();
  EXPECT_TRUE(reply.is(201)) << reply.message;
  EXPECT_EQ(to_text(reply.body), R"({"a":{},"b":1})");
}

TEST_F(Sending, ARefusalThatIsCutShortStillCounts) {
  server.on_request = [&](int peer) {
    ScriptedServer::write(peer, "HTTP/1.1 429 X\r\nRetry-After: 2\r\nContent-Length: 99\r\n\r\n");
    server.hang_up(peer);
  };
  const Reply reply = post();
  EXPECT_TRUE(reply.is(429));
  EXPECT_EQ(reply.retry_after, 2s);
  EXPECT_EQ(reply.message, "too many requests");
}

TEST_F(Sending, ARefusedConnectionIsUnsent) {
  server.stop_listening();
  EXPECT_EQ(post().delivery, Delivery::unsent);
}

TEST_F(Sending, ASilentResendThatCannotConnectIsStillUnknown) {
  ASSERT_TRUE(answered_with(201, "{}").ok());
  server.stop_listening();
  server.on_request = [&](int peer) { server.hang_up(peer); };
  EXPECT_EQ(post().delivery, Delivery::unknown);
  EXPECT_EQ(server.requests.size(), 2);
}

TEST_F(Sending, SilenceEndsAtTheDeadlineAndTheNextRequestWorks) {
  connection.request_timeout = 500ms;
  const Reply reply = post();
  EXPECT_EQ(reply.delivery, Delivery::unknown);
  EXPECT_THAT(reply.message, HasSubstr("deadline of 0.5 s"));
  EXPECT_TRUE(answered_with(201, "{}").ok());
}

TEST_F(Sending, AWarningIsShownOnce) {
  testing::internal::CaptureStderr();
  for (int round = 0; round < 2; ++round) answered_with(201, "{}", "Warning: 299 - \"unknown field \\\"x\\\"\"\r\n");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "relight: warning: the API server says: unknown field \"x\"\n");
}

TEST_F(Sending, ABurstIsAnsweredOverABoundedNumberOfConnections) {
  std::set<int> peers;
  server.on_request = [&](int peer) {
    peers.insert(peer);
    ScriptedServer::answer(peer, 200, "{}");
  };
  int left = 500;
  for (int request = 0; request < 500; ++request) {
    client().send({"GET", "/pods"}, [&](const Reply& reply) {
      EXPECT_TRUE(reply.ok()) << reply.message;
      if (--left == 0) loop.stop();
    });
  }
  loop.run();
  EXPECT_LE(peers.size(), 64);
}

TEST_F(Sending, A401RereadsTheTokenFileAndResendsOnce) {
  const TempDir dir;
  connection.user.credentials.token = {.text = "old", .file = dir.write("token", "new\n")};
  EXPECT_TRUE(answered_with(401, "").is(401));
  EXPECT_THAT(server.requests, testing::ElementsAre(HasSubstr("Bearer old\r\n"), HasSubstr("Bearer new\r\n")));
}

TEST_F(Sending, APluginsAnswerIsKeptUntilA401) {
  use_plugin(R"(echo "{\"status\": {\"token\": \"t$$\"}}")");
  answered_with(200, "{}");
  answered_with(401, "");
  ASSERT_EQ(server.requests.size(), 3);
  EXPECT_EQ(server.requests[0], server.requests[1]);
  EXPECT_NE(server.requests[1], server.requests[2]);
}

TEST_F(Sending, APluginThatFailsOrForgesAHeaderSendsNothing) {
  for (const char* script : {"exit 1", "echo s3cret", R"(printf %s '{"status": {"token": "s3cret\nX: y"}}')"}) {
    made.reset();
    use_plugin(script);
    const Reply reply = post();
    EXPECT_EQ(reply.delivery, Delivery::unusable);
    EXPECT_THAT(reply.message, testing::AllOf(HasSubstr("exec plugin /bin/sh"), testing::Not(HasSubstr("s3cret"))));
  }
  EXPECT_TRUE(server.requests.empty());
}

TEST_F(Sending, AStreamGivesItsBytesAndSaysWhenItWasCut) {
  server.on_request = [&](int peer) {
    ScriptedServer::write(peer, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nlog\n\r\n");
    server.hang_up(peer);
  };
  std::string text;
  const auto stream = client().stream(
      "/log", [&](std::string_view bytes) { text += bytes; },
      [&](const Reply& reply) {
        EXPECT_FALSE(reply.ok());
        loop.stop();
      });
  loop.run();
  EXPECT_EQ(text, "log\n");
}

TEST_F(Sending, DroppingTheClientInsideACallbackSilencesEverything) {
  server.on_request = [](int peer) { ScriptedServer::answer(peer, 500, ""); };
  const auto drop = [&](const Reply&) {
    EXPECT_TRUE(made);
    made.reset();
    loop.stop();
  };
  const auto watch = client().watch("/pods", {.on_trouble = drop});
  const auto stream = client().stream(
      "/log", [](std::string_view) {}, drop);
  for (int request = 0; request < 100; ++request) client().send({"GET", "/pods"}, drop);
  loop.run();
  run_for(100ms);
}

}  // namespace
}  // namespace relight::kube

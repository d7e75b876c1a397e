#include "adapters/http/server.hpp"

#include <optional>

#include "tests/unit/support/bad_input.hpp"
#include "tests/unit/support/raw_client.hpp"

namespace relight::http {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::StartsWith;

void echo(Request request, const Respond& respond) {
  respond({201, fmt::format("{} {} {} {} {}", request.method, request.path, request.query["q"], request.headers["host"],
                            request.body)});
}

TEST(Server, HandsOverTheWholeRequest) {
  Loop loop;
  const Server server(loop, {}, echo);
  EXPECT_THAT(RawClient(loop, server.port(), http_request("POST", "/a%20b?q=1%262", "body")).reply(),
              AllOf(StartsWith("HTTP/1.1 201"), EndsWith("\r\n\r\nPOST /a b 1&2 test body")));
}

TEST(Server, ServesSeveralRequestsOnAConnection) {
  Loop loop;
  const Server server(loop, {}, echo);
  EXPECT_THAT(
      RawClient(loop, server.port(), "GET /one HTTP/1.1\r\nHost: a\r\n\r\n" + http_request("GET", "/two")).reply(),
      AllOf(testing::HasSubstr("GET /one  a "), EndsWith("GET /two  test ")));
}

TEST(Server, AReplyMayComeLaterAndOthersGoOn) {
  Loop loop;
  Respond held;
  const Server server(loop, {}, [&](const Request& request, const Respond& respond) {
    if (request.path == "/fast") return respond({200, "fast"});
    held = respond;
  });
  RawClient slow(loop, server.port(), http_request("GET", "/slow"));
  EXPECT_EQ(slow.reply(Millis(100)), "");
  EXPECT_THAT(RawClient(loop, server.port(), http_request("GET", "/fast")).reply(), EndsWith("fast"));
  held({200, "first"});
  held({200, "second"});
  EXPECT_THAT(slow.reply(), EndsWith("first"));
}

TEST(Server, ABodyOverTheLimitIsRefusedHoweverItIsSent) {
  Loop loop;
  const Server server(loop, {.max_body_bytes = 4}, echo);
  const std::string start = "POST / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n";
  for (const char* rest :
       {"Content-Length: 5\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n2\r\nde\r\n0\r\n\r\n"}) {
    EXPECT_THAT(RawClient(loop, server.port(), start + rest).reply(), StartsWith("HTTP/1.1 413"));
  }
  EXPECT_THAT(RawClient(loop, server.port(), http_request("POST", "/", "abcd")).reply(), StartsWith("HTTP/1.1 201"));
}

TEST(Server, AConnectionOverTheLimitWaitsForAnIdleOneToBeClosed) {
  Loop loop;
  const Server server(loop, {.max_connections = 1, .idle_timeout = std::chrono::seconds(2)}, echo);
  const RawClient idle(loop, server.port(), "GET");
  RawClient next(loop, server.port(), http_request("GET", "/"));
  EXPECT_EQ(next.reply(Millis(100)), "");
  EXPECT_THAT(next.reply(), StartsWith("HTTP/1.1 201"));
}

TEST(Server, AHandlerMayDestroyItAndReplyAfterwards) {
  Loop loop;
  std::optional<Server> server;
  server.emplace(loop, Options(), [&](const Request&, const Respond& respond) {
    server.reset();
    respond({200, "too late"});
  });
  EXPECT_EQ(RawClient(loop, server->port(), http_request("GET", "/")).reply(), "");
  EXPECT_FALSE(server);
}

TEST(Server, SaysWhyItCannotListen) {
  Loop loop;
  const Server first(loop, {}, echo);
  EXPECT_THAT([&] { Server(loop, {.port = first.port()}, echo); }, is_refused("Address already in use"));
  EXPECT_THAT([&] { Server(loop, {.address = "loopback"}, echo); }, is_refused("not an IP address"));
}

}  // namespace
}  // namespace relight::http

#include "adapters/kube/watch.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <utility>
#include <vector>

#include "adapters/kube/reply.hpp"

namespace relight::kube {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// The test is both the clock and the server: it sees each pause and each call, and decides what comes of it.
class Watching : public testing::Test, public Clock {
 protected:
  Now now() const override { return {}; }
  Subscription after(Millis delay, std::function<void()> callback) override {
    pause = delay;
    auto kept = std::make_shared<std::function<void()>>(std::move(callback));
    timer = kept;
    return kept;
  }

  void SetUp() override { subscribe(nullptr); }

  void subscribe(const Fields* wanted) {
    const auto caller = [this](HttpCall made) {
      auto kept = std::make_shared<HttpCall>(std::move(made));
      call = kept;
      return kept;
    };
    const auto on_object = [this](const Json& object, bool deleted) {
      seen.push_back((deleted ? "-" : "+") + text_field(object, {"metadata", "name"}));
      if (seen.back() == "+last") watch.reset();
    };
    watch = list_and_watch(*this, caller, "/pods?labelSelector=a",
                           {on_object, [this] { seen.emplace_back("["); }, [this] { seen.emplace_back("]"); },
                            [this](const Reply& reply) { seen.push_back(fmt::format("!{}", reply.status)); }, wanted});
    wait();
  }

  void wait() { (*timer.lock())(); }
  std::string path() const { return call.lock()->request.path; }
  void send(const std::string& bytes) { call.lock()->on_bytes(bytes); }
  void end(Reply reply) { call.lock()->on_end(std::move(reply)); }
  void page(const std::string& name, const std::string& token = "") {
    const Json body{{"metadata", {{"resourceVersion", "1"}, {"continue", token}}},
                    {"items", Json::array({{{"metadata", {{"name", name}}}}})}};
    end(read_reply(200, body.dump(), call.lock()->request.wanted));
  }
  static std::string event(const std::string& type, const std::string& name, const std::string& version) {
    return Json{{"type", type}, {"object", {{"metadata", {{"name", name}, {"resourceVersion", version}}}}}}.dump() +
           "\n";
  }

  Millis pause{};
  std::weak_ptr<std::function<void()>> timer;
  std::weak_ptr<HttpCall> call;
  std::vector<std::string> seen;
  Subscription watch;
};

TEST_F(Watching, AListIsWholeOnlyAfterItsLastPageAndStartsOverIfItExpires) {
  EXPECT_EQ(path(), "/pods?labelSelector=a&limit=100");
  page("a", "x+y=");
  EXPECT_THAT(path(), HasSubstr("&continue=x%2By%3D"));
  end(read_reply(410, "expired"));
  wait();
  page("a", "z");
  page("b");
  EXPECT_THAT(seen, ElementsAre("[", "+a", "[", "+a", "+b", "]"));
  EXPECT_THAT(path(), HasSubstr("watch=true&allowWatchBookmarks=true&resourceVersion=1&timeoutSeconds="));
  EXPECT_LT(call.lock()->deadline.value(), 5min);
}

TEST_F(Watching, OnlyWholeLinesCountAndACutResumesAfterTheLastOne) {
  page("a");
  const std::string lines = event("MODIFIED", "a", "2") + event("BOOKMARK", "", "3") + event("DELETED", "a", "4");
  for (const char byte : lines.substr(0, lines.size() - 1)) send({byte});
  end({.status = 200});
  wait();
  EXPECT_THAT(path(), HasSubstr("resourceVersion=3&"));
  send(event("DELETED", "a", "4"));
  EXPECT_THAT(seen, ElementsAre("[", "+a", "]", "+a", "-a"));
}

TEST_F(Watching, ExpiryAndNonsenseLeadToAnotherList) {
  for (const char* line : {R"({"type":"ERROR","object":{"code":410}})", R"({"type":"ERROR"})", "<html>"}) {
    page("a");
    send(line + ("\n" + event("ADDED", "unseen", "9")));
    wait();
  }
  page("a");
  end(read_reply(410, ""));
  wait();
  EXPECT_EQ(fmt::to_string(fmt::join(seen, "")), "[+a][+a]!500[+a]!0[+a][");
}

TEST_F(Watching, OnlyWantedFieldsAreToldAndErrorsAreStillUnderstood) {
  const Fields nameless{"", {{"metadata", {{"resourceVersion"}}}}};
  subscribe(&nameless);
  seen.clear();
  page("a", "more");
  page("b");
  send(event("DELETED", "a", "2") + R"({"type":"ERROR","object":{"code":403}})" + "\n");
  EXPECT_THAT(seen, ElementsAre("+", "+", "]", "-", "!403"));
}

TEST_F(Watching, AnEventOfNoKnownTypeIsNoChange) {
  page("a");
  send(event("PATCHED", "unseen", "2"));
  EXPECT_THAT(seen, ElementsAre("[", "+a", "]", "!0"));
}

TEST_F(Watching, AnOutageKeepsTheVersionAndRetryAfterIsObeyed) {
  page("a");
  end({.delivery = Delivery::answered, .status = 429, .retry_after = 9s});
  EXPECT_EQ(pause, 9s);
  wait();
  end({.delivery = Delivery::unsent});
  wait();
  EXPECT_THAT(path(), HasSubstr("resourceVersion=1&"));
  EXPECT_THAT(seen, ElementsAre("[", "+a", "]", "!429", "!0"));
}

TEST_F(Watching, StreamsThatEndAtOnceBackOffUntilAnEventComes) {
  page("a");
  for (int round = 0; round < 10; ++round) {
    end({.delivery = Delivery::answered, .status = 200});
    wait();
  }
  EXPECT_GE(pause, 2s);
  send(event("MODIFIED", "a", "2"));
  end({.status = 200});
  EXPECT_LE(pause, 50ms);
}

TEST_F(Watching, AnEndlessLineIsGivenUp) {
  page("a");
  send(std::string(max_reply_bytes + 1, 'x'));
  EXPECT_TRUE(call.expired());
  EXPECT_EQ(seen.back(), "!0");
}

TEST_F(Watching, DroppingItInsideAHandlerEndsEverything) {
  page("last", "more");
  EXPECT_THAT(seen, ElementsAre("[", "+last"));
  EXPECT_TRUE(call.expired());
  EXPECT_TRUE(timer.expired());
}

}  // namespace
}  // namespace relight::kube

#include "adapters/http/address.hpp"

#include "tests/unit/support/bad_input.hpp"

namespace relight::http {
namespace {

TEST(Address, IsReadInEachUsualForm) {
  for (const auto& form : {std::pair("127.0.0.1:80", "127.0.0.1"), std::pair("LocalHost:80", "127.0.0.1"),
                           std::pair("[::1]:80", "::1"), std::pair(":80", "0.0.0.0")}) {
    EXPECT_EQ(parse_address(form.first, "--listen").host, form.second);
    EXPECT_EQ(parse_address(form.first, "--listen").port, 80);
  }
}

TEST(Address, AnythingElseIsRefused) {
  for (const char* text : {"", "80", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536", "127.0.0.1:-1", "127.0.0.1:80x",
                           "::1:80", "[::1]", "api.test:80"}) {
    EXPECT_THAT([&] { parse_address(text, "--listen"); }, is_refused("--listen")) << text;
  }
}

TEST(Address, OnlyLoopbackIsLoopback) {
  for (const char* host : {"127.0.0.1", "127.9.9.9:80", "[::1]", "[::1]:80", "LOCALHOST:80"})
    EXPECT_TRUE(is_loopback(host_of(host))) << host;
  for (const char* host : {"", "0.0.0.0", "[::]", "128.0.0.1", "127.0.0.1.api.test", "localhost.api.test:80"})
    EXPECT_FALSE(is_loopback(host_of(host))) << host;
}

}  // namespace
}  // namespace relight::http

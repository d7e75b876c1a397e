#include "adapters/kube/pool.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <optional>

#include "tests/unit/kube/scripted_server.hpp"

namespace relight::kube {
namespace {

using namespace std::chrono_literals;

enum FrameType : std::uint8_t { data = 0, headers = 1, settings = 4 };
enum FrameFlag : std::uint8_t { no_flag = 0, end_stream = 1, end_headers = 4 };

std::string frame(FrameType type, FrameFlag flag, const std::string& payload = "") {
  const auto byte = [](std::size_t value) { return static_cast<char>(value); };
  const char stream = type == settings ? 0 : 1;
  return std::string{0, byte(payload.size() >> 8), byte(payload.size()), byte(type), byte(flag), 0, 0, 0, stream} +
         payload;
}

// The second frame of data overflows the 16 KiB that libcurl keeps for a stream, and the last one lies behind it.
TEST(Pool, FinishesAnAnswerWhoseEndCameInOneReadWithMoreThanFits) {
  Loop loop;
  ScriptedServer server(loop);
  Subscription answer;
  server.on_request = [&](int peer) {
    if (answer) return;
    ScriptedServer::write(peer, frame(settings, no_flag));
    answer = loop.after(500ms, [peer] {  // by then libcurl has no timer left that would wake it
      const std::string status_200 = "\x88";
      ScriptedServer::write(peer, frame(headers, end_headers, status_200) +
                                      frame(data, no_flag, std::string(16000, 'x')) +
                                      frame(data, no_flag, std::string(1000, 'x')) + frame(data, end_stream));
    });
  };
  Pool pool(loop);
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy(curl_easy_init(), curl_easy_cleanup);
  curl_easy_setopt(easy.get(), CURLOPT_URL, server.url.c_str());
  curl_easy_setopt(easy.get(), CURLOPT_PROXY, "");
  curl_easy_setopt(easy.get(), CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE});
  curl_easy_setopt(
      easy.get(), CURLOPT_WRITEFUNCTION, +[](char*, std::size_t, std::size_t length, void*) { return length; });

  std::optional<CURLcode> result;
  pool.add(easy.get(), [&](CURLcode code) {
    result = code;
    loop.stop();
  });
  const Subscription deadline = loop.after(10s, [&] { loop.stop(); });
  loop.run();
  pool.remove(easy.get());
  EXPECT_EQ(result, CURLE_OK);
}

}  // namespace
}  // namespace relight::kube

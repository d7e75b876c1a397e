#include <gmock/gmock.h>

#include "adapters/base/crypto.hpp"
#include "adapters/base/duration.hpp"
#include "adapters/base/files.hpp"
#include "adapters/base/identity.hpp"
#include "adapters/base/text.hpp"
#include "relight/backoff.hpp"
#include "tests/unit/support/bad_input.hpp"
#include "tests/unit/support/temp_dir.hpp"

namespace relight {
namespace {

using namespace std::chrono_literals;

// The values are from sha256sum. A change here would let a repeat start a second driver.
TEST(Identity, DerivationsNeverChange) {
  EXPECT_EQ(id_label("etl", "nightly"), "deaf85c8ea9e6c717c74c2804093731f");
  EXPECT_EQ(name_token("etl", "nightly", 2), "4e93dd3e44469673");
}

TEST(Base64, RoundTripsBinaryAndRefusesOtherText) {
  const std::string bytes("\0\xff\x30\x82", 4);
  EXPECT_EQ(base64_encode(bytes), "AP8wgg==");
  EXPECT_EQ(base64_decode("AP8w\r\ngg=="), bytes);
  EXPECT_EQ(base64_decode("not base64!"), std::nullopt);
}

TEST(Duration, ReadsUnitsAndSums) {
  EXPECT_EQ(parse_duration("90s", "x"), 90s);
  EXPECT_EQ(parse_duration(" 1h30m ", "x"), 90min);
  EXPECT_EQ(parse_duration("5min250ms", "x"), 300250ms);
  EXPECT_EQ(parse_duration("0", "x"), 0ms);
}

TEST(Duration, RefusesWhatIsAmbiguousOrEndless) {
  for (const char* text : {"", "10", "-1s", "1.5h", "s", "1 s", "99999999999s", "40000d"}) {
    EXPECT_THAT([&] { parse_duration(text, "--grace"); }, is_refused("--grace")) << text;
  }
}

TEST(Timestamp, ReadsZonesAndFractions) {
  const Instant noon{1'767'268'800s};
  EXPECT_EQ(format_timestamp(noon + 7ms), "2026-01-01T12:00:00.007Z");
  EXPECT_EQ(parse_timestamp("2026-01-01T12:00:00Z"), noon);
  EXPECT_EQ(parse_timestamp("2026-01-01T13:30:00.25+01:30"), noon);
  EXPECT_EQ(parse_timestamp("2026-01-01T12:00:00"), std::nullopt);
  EXPECT_EQ(parse_timestamp(""), std::nullopt);
}

TEST(Backoff, DoublesWithJitterUpToItsLimit) {
  EXPECT_EQ(backoff(1, 2s, 0), 50ms);
  EXPECT_EQ(backoff(3, 2s, 0), 200ms);
  EXPECT_EQ(backoff(3, 2s, 100), 100ms);
  EXPECT_EQ(backoff(1000, 2s, 0), 2s);
}

TEST(Files, ErrorsNameThePathAndTheCause) {
  const TempDir dir;
  EXPECT_EQ(read_file(dir.write("a", "text"), "the file"), "text");
  EXPECT_THAT([&] { read_file(dir.path() / "b", "the file"); }, is_refused("/b: No such file"));
  EXPECT_THAT([&] { read_file(dir.path(), "the file"); }, is_refused("Is a directory"));
  EXPECT_THAT([] { read_file("/dev/zero", "the file"); }, is_refused("limit of 8 MiB"));
}

TEST(Text, ControlCharactersAreShown) {
  EXPECT_EQ(printable("a\x1b[2J\nb\xc2\x9b £é"), "a\\x1b[2J\\x0ab\\x9b £é");
  EXPECT_TRUE(is_utf8("£é"));
  EXPECT_FALSE(is_utf8("\xa3"));
}

}  // namespace
}  // namespace relight

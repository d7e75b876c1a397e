#include "adapters/base/history_filter.hpp"

#include "tests/unit/support/bad_input.hpp"

namespace relight {
namespace {

constexpr Instant day_ten{std::chrono::days(10)};

TEST(HistoryFilter, TimesAreDurationsDatesOrRfc3339) {
  for (const auto& [text, meant] :
       std::map<std::string, std::string>{{"1d12h", "1970-01-09T12:00:00.000Z"},
                                          {" 2024-02-29\r\n", "2024-02-29T00:00:00.000Z"},
                                          {"2026-01-31T08:00:00Z", "2026-01-31T08:00:00.000Z"},
                                          {"9999-12-31T08:00:00-0130", "9999-12-31T09:30:00.000Z"},
                                          {"2026-01-31 08:00:00 +01", "2026-01-31T07:00:00.000Z"},
                                          {"2026-01-31 08:00:00.25z", "2026-01-31T08:00:00.250Z"},
                                          {"2026-01-01t01:00:00.123456789012+05:30", "2025-12-31T19:30:00.123Z"}}) {
    EXPECT_EQ(format_timestamp(parse_time(text, day_ten, "--since")), meant);
  }
  for (const std::string text : {"2026-02-30", "2026-13-01", "26-01-31", "2026-01-31T08:00:00", "2026-01-31T25:00:00Z",
                                 "2026-01-31T08:00:00Z!", "2026-01-31x", "31/01/2026", "yesterday", "-2h", "2026"}) {
    EXPECT_THAT([&] { parse_time(text, day_ten, "--since"); }, is_refused("--since: \"" + text + "\" is not a time"));
  }
}

TEST(HistoryFilter, ListsAddUp) {
  HistoryFilter filter;
  add_condition(filter, "state", "failed, LOST", day_ten);
  add_condition(filter, "state", "running", day_ten);
  add_condition(filter, "label", "a.io/team=data,tier,note=", day_ten);
  EXPECT_THAT(filter.states, testing::ElementsAre(State::failed, State::lost, State::running));
  ASSERT_EQ(filter.labels.size(), 3);
  EXPECT_EQ(filter.labels[0].key, "a.io/team");
  EXPECT_EQ(filter.labels[1].value, std::nullopt);
  EXPECT_EQ(filter.labels[2].value, "");
}

TEST(HistoryFilter, WhatCouldMatchNothingIsRefused) {
  const auto adding = [](const char* name, const std::string& text) {
    return [=] {
      HistoryFilter filter{.since = day_ten};
      add_condition(filter, name, text, day_ten, "--");
    };
  };
  EXPECT_THAT(adding("state", "failed,stuck"), is_refused("--state: \"stuck\" is unknown; there are queued,"));
  EXPECT_THAT(adding("origin", "rest"), is_refused("\"rest\""));
  EXPECT_THAT(adding("label", "team!=data"), is_refused("not KEY=VALUE"));
  EXPECT_THAT(adding("app", "etl-[]"), is_refused("has a [ with no ]"));
  EXPECT_THAT(adding("user", " "), is_refused("--user is empty"));
  EXPECT_THAT(adding("app", std::string(2000, '*')), is_refused("limit"));
  EXPECT_THAT(adding("until", "1h"), is_refused("is later than --until"));
}

}  // namespace
}  // namespace relight

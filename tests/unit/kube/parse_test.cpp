#include "adapters/kube/parse.hpp"

#include <gmock/gmock.h>

#include "adapters/kube/reply.hpp"

namespace relight::kube {
namespace {

TEST(Parsing, ValuesAreThoseOfAnyOtherParser) {
  const std::string text =
      R"( {"text": "a\"\\\u00e9\ud83d\ude00\u0000", "\u006bey": [1, -2, 1.5e3 , true, null, [], {}],
                                "huge": 123456789012345678901234567890, "most": 18446744073709551615} )";
  EXPECT_EQ(to_text(parse_object(text)), to_text(Json::parse(text)));
}

TEST(Parsing, OnlyOneWholeObjectCounts) {
  for (const char* text : {"", "[]", "1", R"({"a":1)", R"({"a":1}})", R"({"a":1}{})", R"({"a":1} x)", R"({"a":tru})",
                           R"({"a":1,})", R"({"a":[1 2]})", R"({"a":01})", "{\"a\":\"\xff\"}"}) {
    EXPECT_TRUE(parse_object(text).is_null()) << text;
  }
}

TEST(Parsing, NothingCarriesOverFromOneTextToTheNext) {
  for (const std::size_t length : {10, 5'000, 100'000, 20, 30'000, 0}) {
    const Json object{{"a", {{"b", std::string(length, 'x')}}}};
    const std::string text = to_text(object);
    EXPECT_TRUE(parse_object(text.substr(0, text.size() - 1)).is_null()) << length;
    EXPECT_EQ(parse_object(text), object) << length;
  }
}

TEST(Parsing, ManagedFieldsAreLeftOutAndLookalikesStay) {
  const std::string managed = R"(,"managedFields":[{"manager":"a]\"}","fieldsV1":{"f:x":{"k:[":{}}}},{"manager":"b"}])";
  const std::string pod = R"({"metadata":{"name":"p")" + managed + "}}";
  EXPECT_EQ(to_text(parse_object(R"({"items":[)" + pod + "," + pod + "]}")),
            R"({"items":[{"metadata":{"name":"p"}},{"metadata":{"name":"p"}}]})");
  const Json lookalikes{{"a", pod}, {"managedFields", {{{"manager", "a"}}}}};
  EXPECT_EQ(parse_object(to_text(lookalikes)), lookalikes);
  EXPECT_TRUE(parse_object(pod.substr(0, pod.size() - 3)).is_null());
}

TEST(Parsing, OnlyTheWantedPartsAreBuilt) {
  const Fields wanted{"", {{"spec", {{"containers", {{"name"}}}}}, {"status"}, {"absent"}}};
  const std::string pod =
      R"({"name":"p","spec":{"containers":[{"image":"i","name":"a"},{"name":"b"}],"os":{}},"status":{"a":{"b":1}}})";
  EXPECT_EQ(to_text(parse_object(pod, &wanted)),
            R"({"spec":{"containers":[{"name":"a"},{"name":"b"}]},"status":{"a":{"b":1}}})");
}

TEST(Parsing, ACutWithinAnUnwantedPartIsNoticed) {
  const Fields wanted{"", {{"uid"}}};
  const std::string whole = R"({"uid":"u","spec":{"a":[{"b":"}"},{}]}})";
  ASSERT_EQ(to_text(parse_object(whole, &wanted)), R"({"uid":"u"})");
  for (std::size_t length = 0; length < whole.size(); ++length) {
    EXPECT_TRUE(parse_object(whole.substr(0, length), &wanted).is_null()) << length;
  }
}

TEST(Parsing, ARefusalIsReadWholeWhateverWasWanted) {
  const Fields wanted{"", {{"metadata"}}};
  EXPECT_EQ(read_reply(409, R"({"reason":"AlreadyExists"})", &wanted).body["reason"], "AlreadyExists");
}

}  // namespace
}  // namespace relight::kube

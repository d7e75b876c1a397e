#include "adapters/spark/arguments.hpp"
#include "adapters/spark/java_text.hpp"
#include "adapters/spark/names.hpp"
#include "adapters/spark/uri.hpp"
#include "tests/unit/spark/fixture.hpp"

namespace relight::spark {
namespace {

TEST(Arguments, RelightsOwnOptionsDoNotReachSpark) {
  const Arguments arguments = parse_arguments({"--dry-run", "--name=a", "-n", "etl", "-o", "json", "--journal=/j", "-c",
                                               "spark.a=b=c", "app.jar", "--dry-run", "-n"});
  EXPECT_TRUE(arguments.dry_run);
  EXPECT_EQ(arguments.ns, "etl");
  EXPECT_EQ(arguments.journal, "/j");
  EXPECT_EQ(arguments.for_spark, (Words{"--name=a", "-c", "spark.a=b=c", "app.jar", "--dry-run", "-n"}));
  EXPECT_EQ(arguments.options_end, 3);
  EXPECT_EQ(arguments.confs.at(0).second, "b=c");
  EXPECT_EQ(arguments.application_arguments, (Words{"--dry-run", "-n"}));
}

TEST(Arguments, Actions) {
  EXPECT_EQ(parse_arguments({"--kill", "etl:pi*"}).target, "etl:pi*");
  EXPECT_EQ(parse_arguments({"--status=a"}).action, Arguments::Action::status);
  EXPECT_EQ(parse_arguments({"--version", "--nonsense"}).action, Arguments::Action::version);
  EXPECT_EQ(parse_arguments({"-h"}).action, Arguments::Action::help);
}

TEST(Arguments, SparksShellsKeepTheirOwnOptions) {
  const Words words{"--class", "org.apache.spark.sql.hive.thriftserver.SparkSQLCLIDriver", "-e", "select 1"};
  EXPECT_EQ(parse_arguments(words).for_spark, words);
}

TEST(Arguments, CarriageReturnsOfAScriptGo) { EXPECT_EQ(parse_arguments({"app.py\r"}).main_resource, "app.py"); }

TEST(Arguments, Refusals) {
  const auto parsing = [](const Words& words) { return [words] { parse_arguments(words); }; };
  EXPECT_THAT(parsing({"--driver-memroy", "2g"}), is_refused("Unrecognized option: --driver-memroy"));
  EXPECT_THAT(parsing({"-c=spark.password=hunter2"}), is_refused("Unrecognized option: -c...;"));
  EXPECT_THAT(parsing({"--conf", "spark.password hunter2"}), is_refused("but \"spark.password\" has no ="));
  EXPECT_THAT(parsing({"--name"}), is_refused("--name needs a value"));
  EXPECT_THAT(parsing({"--kill", "a", "--status", "b"}), is_refused("only one of"));
  EXPECT_THAT(parsing({"app.jar", "caf\xe9"}), is_refused("argument 2 is not UTF-8"));
}

TEST(Properties, JavasGrammar) {
  EXPECT_EQ(
      parse_properties("# caf\xe9 \\\r\n a = 1\rb:x\\\n   y\nc\\ d \\u00e9\\ud83d\\ude80\\t\ne\nf==\\\\\ng=\\", "f"),
      (Properties{{"a", "1"}, {"b", "xy"}, {"c d", "é🚀\t"}, {"e", ""}, {"f", "=\\"}, {"g", ""}}));
}

TEST(Properties, RefusalsNameTheLine) {
  EXPECT_THAT([] { parse_properties("a=1\nb=C:\\users", "f"); }, is_refused("f, line 2: \\u is not followed"));
  EXPECT_THAT([] { parse_properties("b=\\u00", "f"); }, is_refused("f, line 1: \\u is not followed"));
  EXPECT_THAT([] { parse_properties("a=caf\xe9", "f"); }, is_refused("f, line 1: it is not UTF-8"));
}

TEST(Properties, PrintsEscapes) {
  EXPECT_EQ(print_properties({{"a b=", " x y\n#\\é"}}), "a\\ b\\==\\ x y\\n\\#\\\\é\n");
}

TEST(JavaText, Sizes) {
  EXPECT_EQ(parse_bytes(" 2GB", 1), 2147483648);
  EXPECT_EQ(parse_bytes("3", 1024), 3072);
  EXPECT_EQ(parse_bytes("3b", 1024), 3);
  for (const char* bad : {"1.5g", "2Gi", "g", "", "-1", "1bb", "1km", "9999999p"})
    EXPECT_EQ(parse_bytes(bad, 1), std::nullopt) << bad;
}

TEST(JavaText, Doubles) {
  EXPECT_EQ(print_double(0.5), "0.5");
  EXPECT_EQ(print_double(2), "2.0");
  EXPECT_EQ(print_double(0.0001), "1.0E-4");
  EXPECT_EQ(print_double(1.5e10), "1.5E10");
}

TEST(Uri, WhatIsNoValidUriIsAPath) {
  EXPECT_EQ(uri_scheme("s3a://bucket/a.jar#b"), "s3a");
  for (const char* path : {"a.jar", "/x:y", "local:///my app.jar", "local:///100%", "x:", ""})
    EXPECT_EQ(uri_scheme(path), "file") << path;
  EXPECT_EQ(client_path("file:///my%20pod.yaml"), "/my pod.yaml");
  EXPECT_EQ(respelled_uri("https://h/a%2Fb%20c%c3%a9?y=%25"), "https://h/a/b%20cé?y=%25");
}

TEST(Names, AreCleanedAsSparkDoes) {
  const StartNames names{"0123456789abcdef", "spark-00112233445566778899aabbccddeeff"};
  EXPECT_EQ(name_prefix(" 2031_Q1 — Café! ", names), "x031-q1-caf-0123456789abcdef");
  EXPECT_EQ(name_prefix("日次", names), "x123456789abcdef");
  EXPECT_EQ(app_name_label("(İstanbul 2)"), "i-stanbul-2");
  EXPECT_EQ(service_name(std::string(35, 'a'), names).size(), 63);
  EXPECT_EQ(service_name(std::string(36, 'a'), names), "spark-0123456789abcdef-driver-svc");
}

}  // namespace
}  // namespace relight::spark

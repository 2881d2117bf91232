// What people type and read: text, units, addresses and tokens.

#include "common/text/text.h"

#include "common/os/clock.h"
#include "common/rpc/connection.h"
#include "common/rpc/token.h"
#include "common/values/address.h"
#include "common/values/units.h"
#include "tests/unit/support.h"

namespace kernwire {
namespace {

TEST(Text, ReplacesWhatIsNotUtf8) {
  EXPECT_EQ(valid_utf8("µs 漢 🙂"), "µs 漢 🙂");
  EXPECT_EQ(valid_utf8("caf\xe9!"), "caf\uFFFD!");
  EXPECT_EQ(valid_utf8("cut \xe6\xbc"), "cut \uFFFD");
  EXPECT_EQ(valid_utf8("cut \xf0!"), "cut \uFFFD!");
  EXPECT_EQ(valid_utf8("\xc0\x80"), "\uFFFD");      // overlong
  EXPECT_EQ(valid_utf8("\xed\xa0\x80"), "\uFFFD");  // a surrogate
}

TEST(Text, PrintsNothingThatControlsATerminal) {
  EXPECT_EQ(printable("\x1b[2Jµs\r\x7f"), "\\x1b[2Jµs\\x0d\\x7f");
  EXPECT_EQ(printable(std::string("a\0b", 3)), "a\\x00b");
  EXPECT_EQ(printable("\xc2\x9b"), "\\x9b");
  EXPECT_EQ(printable("\x9b"), "\uFFFD");
  EXPECT_EQ(printable(std::string{'\xe2', '\x80', '\xae'}), "\\u202e");
  EXPECT_EQ(printable("a\nb"), "a\\nb");
  EXPECT_EQ(printable("a\nb", true), "a\nb");
}

TEST(Text, QuotesOnlyWhatAShellWouldChange) {
  EXPECT_EQ(shell_join(std::vector<std::string>{"./app", "--lr=1e-3", "", "a b", "it's", "$HOME",
                                                "*", "~", "#"}),
            R"(./app --lr=1e-3 '' 'a b' 'it'\''s' '$HOME' '*' '~' '#')");
}

TEST(Text, SuggestsOnlyANearMiss) {
  const std::vector<std::string> known = {"run", "rm", "report", "sessions"};
  EXPECT_EQ(suggestion("reprot", known), " Did you mean 'report'?");
  EXPECT_EQ(suggestion("rnu", known), " Did you mean 'run'?");
  EXPECT_EQ(suggestion("sess", known), " Did you mean 'sessions'?");
  for (const char* typed : {"", "xy", "frobnicate"})
    EXPECT_EQ(suggestion(typed, known), "") << typed;
}

TEST(Text, ParsesOnlyWholeIntegers) {
  EXPECT_EQ(parse_integer("-9223372036854775808"), INT64_MIN);
  for (const char* text : {"", "-", "1 ", " 1", "1.0", "0x1", "9223372036854775808"}) {
    EXPECT_FALSE(parse_integer(text)) << text;
  }
}

TEST(Units, ParsesDurations) {
  EXPECT_EQ(parse_duration("30"), 30 * kSecond);
  EXPECT_EQ(parse_duration("0.3"), 300 * kMillisecond);
  EXPECT_EQ(parse_duration("500ms"), 500 * kMillisecond);
  EXPECT_EQ(parse_duration(" 1.5 µs "), 1500);
  EXPECT_EQ(parse_duration("10m"), 600 * kSecond);
  EXPECT_EQ(parse_duration("2h"), 7200 * kSecond);
  for (const char* text : {"", "s", "-1s", "1x", "1e3", "1m30s", "nan", "inf", "99999999d"}) {
    EXPECT_ERROR(parse_duration(text), kInvalid, "is not a duration") << text;
  }
}

TEST(Units, ParsesSizes) {
  EXPECT_EQ(parse_size("4096"), 4096);
  EXPECT_EQ(parse_size("64MiB"), 64 << 20);
  EXPECT_EQ(parse_size("1.5g"), 3 << 29);
  EXPECT_EQ(parse_size("2GB"), 2'000'000'000);
  EXPECT_ERROR(parse_size("64 megs"), kInvalid, "'64 megs' is not a size");
}

TEST(Units, FormatsToThreeDigitsAcrossEachBoundary) {
  const std::vector<std::pair<int64_t, const char*>> durations = {{0, "0 ns"},
                                                                  {999, "999 ns"},
                                                                  {1000, "1.00 µs"},
                                                                  {9996, "10.0 µs"},
                                                                  {99'960, "100 µs"},
                                                                  {999'499, "999 µs"},
                                                                  {999'600, "1.00 ms"},
                                                                  {-1'500'000, "-1.50 ms"},
                                                                  {599 * kSecond, "599 s"},
                                                                  {601 * kSecond, "10 min 1 s"},
                                                                  {7260 * kSecond, "2 h 1 min"}};
  for (const auto& [value, text] : durations) EXPECT_EQ(format_duration(value), text);
  EXPECT_EQ(format_size(1023), "1023 B");
  EXPECT_EQ(format_size(3 << 19), "1.50 MiB");
  EXPECT_EQ(format_size((1 << 30) - 1), "1.00 GiB");
}

TEST(Units, Counts) {
  EXPECT_EQ(format_count(INT64_MIN), "-9,223,372,036,854,775,808");
  EXPECT_EQ(counted(0, "kernel"), "0 kernels");
  EXPECT_EQ(counted(1, "process", "processes"), "1 process");
  EXPECT_EQ(counted(1000, "process", "processes"), "1,000 processes");
}

TEST(Address, GetsTheDefaultPort) {
  EXPECT_EQ(normalise_address("hub"), "hub:7117");
  EXPECT_EQ(normalise_address("[::1]"), "[::1]:7117");
  EXPECT_EQ(normalise_address("[::1]:80"), "[::1]:80");
  EXPECT_EQ(normalise_address(":0"), ":0");
  EXPECT_EQ(normalise_addresses(" b:1, a ,[::1],a:7117,"), "[::1]:7117,a:7117,b:1");
  EXPECT_ERROR(normalise_addresses(" , "), kInvalid, "HOST:PORT");
  EXPECT_ERROR(normalise_address("a:1,b:2"), kInvalid, "HOST:PORT");
  for (const char* text : {"", "hub:", "hub:65536", "https://hub:7117"}) {
    EXPECT_ERROR(normalise_address(text), kInvalid, "HOST:PORT") << text;
  }
}

Token sample_token() {
  Token token{std::string(24, '\xfb')};
  for (int i = 0; i < 400; ++i) token.authority_der += static_cast<char>(i);
  return token;
}

TEST(Address, IsNotBlamedForAnOutageBehindIt) {
  internal::Endpoint endpoint;
  endpoint.set_address("hub:7117");
  endpoint.set_token(sample_token().text());
  const Connection connection(endpoint);
  const std::string outage = "the collector cannot use S3: the TLS handshake failed.";
  EXPECT_ERROR(connection.check({grpc::UNAVAILABLE, outage, "details"}), kUnavailable, outage);
  EXPECT_ERROR(connection.check({grpc::UNAVAILABLE, "failed: Connection refused"}), kUnavailable,
               "cannot reach the collector at hub:7117 (Connection refused)");
}

TEST(Token, SurvivesBeingCopiedAbout) {
  const Token token = sample_token();
  const std::string text = token.text();
  EXPECT_EQ(shell_quote(text), text);
  std::string wrapped;
  for (size_t at = 0; at < text.size(); at += 76) wrapped += "  " + text.substr(at, 76) + "\r\n";
  for (const std::string& copy : {text, text + "\n", "\xEF\xBB\xBF" + text + "\r\n", wrapped}) {
    EXPECT_EQ(Token::parse(copy).secret, token.secret);
    EXPECT_EQ(Token::parse(copy).authority_der, token.authority_der);
  }
}

TEST(Token, IsRefusedWhenCutAtAnyLength) {
  const std::string text = sample_token().text();
  for (size_t size = 1; size < text.size(); ++size) {
    EXPECT_ERROR(Token::parse(text.substr(0, size)), kUnauthenticated, "not a whole") << size;
  }
  EXPECT_ERROR(Token::parse(text.substr(1)), kUnauthenticated, "not a whole");
}

}  // namespace
}  // namespace kernwire

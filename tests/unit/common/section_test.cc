#include "common/reports/section_list.h"
#include "tests/unit/support.h"

namespace kernwire {
namespace {

using ::testing::ElementsAre;

const std::string kLeast = "-- answers: Why?\n-- empty: there is none\n";

TEST(Section, TheHeaderHasKeysContinuationsAndComments) {
  const Section section = parse_section("slow_calls",
                                        "-- A comment: not a key.\n"
                                        "-- answers: Which calls\n"
                                        "--   were slow?\n"
                                        "-- empty: none was\n"
                                        "-- uses: a, b\n"
                                        "-- companions: hang, notes\n"
                                        "-- rows: all\n"
                                        "-- columns:\n"
                                        "--   total_ns  duration\n"
                                        "--   part?     share     Of all time\n"
                                        "--\n"
                                        "SELECT 1\n"
                                        "-- later: not in the header\n");
  EXPECT_EQ(section.title, "Slow calls");
  EXPECT_EQ(section.answers, "Which calls were slow?");
  EXPECT_THAT(section.companions, ElementsAre("slow_calls", "hang", "notes"));
  EXPECT_EQ(section.usual_rows, Section::kAll);
  EXPECT_EQ(section.body, "SELECT 1\n-- later: not in the header\n");
  ASSERT_EQ(section.columns.size(), 2);
  EXPECT_EQ(section.columns[0].heading, "Total");
  EXPECT_EQ(section.columns[0].unit, Unit::kDuration);
  EXPECT_EQ(section.columns[1].name, "part");
  EXPECT_EQ(section.columns[1].heading, "Of all time");
  EXPECT_TRUE(section.columns[1].is_optional);
}

TEST(Section, AWrongHeaderIsRefusedByName) {
  EXPECT_ERROR(parse_section("a", "SELECT 1"), kInternal, "a.sql lacks `answers`");
  EXPECT_ERROR(parse_section("a", kLeast + "-- wurst: x"), kInternal, "unknown key 'wurst'");
  EXPECT_ERROR(parse_section("a", kLeast + "-- rows: many\n"), kInternal, "'many'");
  EXPECT_ERROR(parse_section("a", kLeast + "-- columns: x miles\n"), kInternal, "in 'x miles'");
  EXPECT_ERROR(parse_section("a", kLeast + "-- worst: x\n"), kInternal, "`keeps`");
  EXPECT_ERROR(parse_section("a", kLeast + "-- glance: 5\n"), kInternal, "no `default`");
}

TEST(Section, TheHeadersOrderTheListAndTheDefaultReport) {
  const SectionList list({{"a", kLeast + "-- default: 100\n"},
                          {"b", kLeast + "-- default: 20\n"},
                          {"c", kLeast + "-- offered: 1\n"}});
  EXPECT_EQ(list.all().front().name, "c");
  EXPECT_THAT(list.default_report(), ElementsAre(list.find("b"), list.find("a")));
}

}  // namespace
}  // namespace kernwire

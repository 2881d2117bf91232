#include "common/schema/notes.h"

#include <regex>
#include <set>

#include "common/os/files.h"
#include "tests/unit/support.h"

namespace kernwire::notes {
namespace {

v1::Note of_a_process(v1::Note note) {
  note.set_process(1);
  return note;
}

// Null if there is none.
const NoteKind* find_kind(const std::string& code, bool is_of_diff) {
  for (const NoteKind& kind : all()) {
    if (kind.code == code && (kind.topic == Topic::kComparison) == is_of_diff) return &kind;
  }
  return nullptr;
}

TEST(DeclaredNotes, EachHaveACodeOfTheirOwnASeverityAndACause) {
  for (const NoteKind& kind : all()) {
    EXPECT_EQ(find_kind(std::string(kind.code), kind.topic == Topic::kComparison), &kind)
        << kind.code;
    EXPECT_FALSE(kind.severities.empty() || kind.cause.empty()) << kind.code;
  }
}

TEST(DeclaredNotes, HaveOnlyTheirDeclaredSeverities) {
  EXPECT_EQ(kNoKernels.make("").severity(), "error");
  EXPECT_EQ(kNoKernels.as(kWarning).make("").severity(), "warning");
  EXPECT_EQ(kNoKernels.as(kInfo).make("").severity(), "error");
}

TEST(DeclaredNotes, SayWhetherTheSessionIsIncomplete) {
  EXPECT_TRUE(makes_incomplete(kRecordsDropped.make("")));
  EXPECT_TRUE(makes_incomplete(kOtherProfiler.make("")));
  EXPECT_FALSE(makes_incomplete(kOtherProfiler.as(kWarning).make("")));
  EXPECT_FALSE(makes_incomplete(kNoKernels.as(kWarning).make("")));
  EXPECT_TRUE(makes_incomplete(of_a_process(kNoKernels.as(kWarning).make(""))));
}

TEST(DeclaredNotes, SayWhetherTheProgramStartedWhateverTheirWords) {
  EXPECT_TRUE(says_not_started(kStartFailed.make("")));
  EXPECT_TRUE(says_not_started(kCountersUnsupported.make("")));
  EXPECT_FALSE(says_not_started(of_a_process(kCountersUnsupported.make(""))));
  EXPECT_FALSE(says_not_started(kKilled.make("The program was not started")));
}

// Calls `visit` with each match in the analysis's SQL, and whether that is the SQL of `diff`.
template <typename Visit>
void search_sql(const std::regex& pattern, const Visit& visit) {
  for (const auto& entry : fs::recursive_directory_iterator(KERNWIRE_ANALYSIS)) {
    if (entry.path().extension() != ".sql") continue;
    const std::string name = entry.path().lexically_relative(KERNWIRE_ANALYSIS);
    SCOPED_TRACE(name);
    const std::string sql = read_file(entry.path()).value();
    for (std::sregex_iterator match(sql.begin(), sql.end(), pattern), end; match != end; ++match)
      visit(*match, name.starts_with("diff/"));
  }
}

TEST(NotesOfSql, AreDeclaredWithTheirSeverities) {
  // `'warning' AS severity, 'x' AS code`, `('error', 'x',` or `if(…, 'warning', 'error'), 'x',`.
  const std::regex made(
      R"('(error|warning|info)'(?:,\s*'(error|warning|info)'\))?(?: AS severity)?,\s*)"
      R"('(?!(?:error|warning|info)')(\w+)')");
  std::set<const NoteKind*> seen;
  search_sql(made, [&](const std::smatch& match, bool is_of_diff) {
    const NoteKind* kind = find_kind(match[3], is_of_diff);
    ASSERT_NE(kind, nullptr) << "Declare " << match[3] << " in common/schema/notes.h.";
    seen.insert(kind);
    std::vector<std::string> declared;
    declared.reserve(kind->severities.size());
    for (const schema::Severity each : kind->severities) declared.emplace_back(severity_name(each));
    for (const auto& severity : {match[1], match[2]}) {
      if (!severity.matched) continue;
      EXPECT_THAT(declared, testing::Contains(severity.str())) << kind->code;
    }
  });
  EXPECT_TRUE(seen.contains(&kKernelsMissing));
  for (const NoteKind& kind : all())
    EXPECT_TRUE(kind.topic != Topic::kComparison || seen.contains(&kind)) << kind.code;
}

TEST(NotesOfSql, AreLookedForOnlyByDeclaredCodes) {
  const std::regex tested(R"(\bcode (?:=|<>|(?:NOT )?IN) \(?('\w+'(?:,\s*'\w+')*))");
  const std::regex word(R"(\w+)");
  int codes = 0;
  search_sql(tested, [&](const std::smatch& match, bool is_of_diff) {
    for (std::sregex_iterator code(match[1].first, match[1].second, word), end; code != end;
         ++code, ++codes) {
      EXPECT_TRUE(find_kind(code->str(), false) || find_kind(code->str(), is_of_diff))
          << code->str();
    }
  });
  EXPECT_GT(codes, 0);
}

}  // namespace
}  // namespace kernwire::notes

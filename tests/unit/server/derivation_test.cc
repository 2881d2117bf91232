// Derived answers must be those of the plain SQL, however the records came and were cut into
// slices.
#include <fcntl.h>
#include <fmt/format.h>

#include <deque>
#include <random>

#include "common/import/formats/formats.h"
#include "common/records/batch_codec.h"
#include "server/analysis/diff/diff.h"
#include "server/query/summary_shelf.h"
#include "server/sealing/sealer.h"
#include "tests/unit/server/plain_answers.h"
#include "tests/unit/server/random_job.h"

namespace kernwire::server {
namespace {

// Under sanitizers each takes several times as long.
#ifdef KERNWIRE_SANITIZED
constexpr std::array<uint64_t, 1> kSeeds = {2};
constexpr std::array kFolders = {"serving"};
#else
constexpr std::array<uint64_t, 4> kSeeds = {0, 1, 2, 3};
constexpr std::array kFolders = {"kineto", "serving", "nsys", "nvprof", "legacy"};
#endif
constexpr int kBatches = 6;
constexpr DerivationSizes kSmallSlices = {.slice_records = 300};
// Then summaries are kept.
constexpr DerivationSizes kAsIfLarge = {.slice_records = 300, .most_exact_records = 0};
// A large session has a note of its own, and shows these names without their counters.
const std::string kOtherInALargeSession = "notes.*|nvtx_.*";

class Derivation : public PlainAnswers, public testing::WithParamInterface<uint64_t> {
 protected:
  // Each batch becomes a segment, and comes a second time with the next. The sources take turns.
  void receive(uint64_t seed, const std::string& session = kSession,
               const std::function<void(int)>& after_batch = {}) {
    const auto job = random_job(seed, kBatches);
    std::vector<Store::Intake> sources;
    sources.reserve(job.size());
    while (sources.size() < job.size()) sources.push_back(open_source(source_header(session)));
    for (int batch = 0; batch < kBatches; ++batch) {
      for (size_t i = 0; i < job.size(); ++i) {
        if (batch > 0) store_->append(sources[i], numbered(batch, {job[i][batch - 1]}));
        store_->append(sources[i], numbered(batch + 1, {job[i][batch]}));
      }
      if (after_batch) after_batch(batch);
      const auto is_unsealed = [](const Store::Intake& source) {
        return !source.journal->files().empty();
      };
      while (std::ranges::any_of(sources, is_unsealed)) const Sealer sealer(*store_, 0);
    }
  }

  // The 30 parts of gpu_time_util are an estimate too.
  static Answers without_estimated_rule(Answers answers) {
    auto& rows = *answers.at("rules").mutable_rows();
    rows.erase(
        std::remove_if(rows.begin(), rows.end(),
                       [](const v1::Row& row) { return row.values(0).text() == "gpu_time_util"; }),
        rows.end());
    return answers;
  }
};

TEST_P(Derivation, GivesThePlainAnswersUnderEachFilter) {
  receive(GetParam());
  const std::vector<std::string> filters = {
      "from_ns: 9000000 until_ns: 47000000", "range: 'backward'", "kernel: 'gemm|tiny_1'",
      "ranks { first: 1 last: 1 }",          "devices: 0",        "step: 'adam'",
      "range: 'layer' from_ns: 20000000",    "step: 'forward'"};
  for (const std::string& filter :
       {std::string(), filters[2 * GetParam() % 8], filters[(2 * GetParam() + 1) % 8]}) {
    SCOPED_TRACE("filter: " + filter);
    const Answers plain = answer(plain_report(filter));
    ASSERT_GT(plain.at("idle").rows_size(), 0);
    if (filter.empty() && GetParam() % 4 != 0) {
      for (const char* name : {"call_sites", "cpu", "all_suspects", "all_idle_samples"})
        ASSERT_GT(plain.at(name).rows_size(), 3) << name;
    }
    expect_same(plain, answer(derived_report(filter), kSmallSlices));
  }
}

TEST_P(Derivation, GivesTheSameAnswersFromJournalsAsFromSegments) {
  std::vector<Store::Intake> sources;
  for (const auto& batches : random_job(GetParam(), kBatches)) {
    Store::Intake& source = sources.emplace_back(open_source(source_header(kSession)));
    for (int batch = 0; batch < kBatches; ++batch) {
      store_->append(source, numbered(batch + 1, {batches[batch]}));
      if (batch == 2) source.journal->file_to_seal(true, 0);
    }
    ASSERT_EQ(source.journal->files().size(), 2);
  }
  const Answers unsealed = answer(derived_report(), kSmallSlices);
  for (const Store::Intake& source : sources) {
    while (!source.journal->files().empty()) const Sealer sealer(*store_, 0);
  }
  expect_same(answer(plain_report()), unsealed);
}

TEST_P(Derivation, KeptSummariesFollowLateRecords) {
  receive(GetParam(), kSession, [this](int batch) {
    if (batch % 2 == 0) answer(derived_report(), kAsIfLarge);
  });
  for (const char* filter :
       {"", "", "from_ns: 9000000 until_ns: 47000000", "ranks { first: 1 last: 1 }"}) {
    SCOPED_TRACE(fmt::format("filter: {}", filter));
    expect_same(without_estimated_rule(answer(derived_report(filter))),
                without_estimated_rule(answer(derived_report(filter), kAsIfLarge)),
                kOtherInALargeSession, 0.01);
  }
  EXPECT_GT(kept_files(), 200);
}

TEST_P(Derivation, ComparesAsThePlainSqlDoes) {
  receive(GetParam());
  receive(GetParam() + 16, "session2");
  const std::vector<std::string> both = {kSession, "session2"};
  const Answers plain = answer(plain_diff(kSession, "session2"), {}, both);
  ASSERT_GT(plain.at("ranges").rows_size(), 10);
  expect_same(plain, answer(diff_statements(kSession, "session2", 0.05), kSmallSlices, both));
  // The noise of a time per call comes from cells of calls.
  expect_same(plain, answer(diff_statements(kSession, "session2", 0.05), kAsIfLarge, both),
              R"((kernels|ranges)\.(noise|verdict))");
}

INSTANTIATE_TEST_SUITE_P(Seeds, Derivation, testing::ValuesIn(kSeeds));

class Ranges : public PlainAnswers {
 protected:
  // The source never ends, so the session turns from running to interrupted in a slow test.
  static constexpr const char* kState = R"(overview\.state)";

  void range(const std::string& text, int64_t start, int64_t duration, int64_t depth = 0) {
    builder_.add_range({kOrigin + start, duration}, {1, 5}, &names_.emplace_back(text), nullptr,
                       &nvtx_, depth);
  }
  void kernel(int64_t launched, int64_t duration = 3) {
    builder_.add_api_call({kOrigin + launched, 2}, {1, 5}, &launch_, launched, 0);
    builder_.add_kernel({{kOrigin + launched + 500, duration}, {1, 0, 1, 7}, launched}, launch_,
                        {});
  }
  v1::Batch take() { return builder_.take(); }
  // As a segment.
  void send() {
    store_->append(source_, numbered(++sequence_, {builder_.take()}));
    while (!source_.journal->files().empty()) const Sealer sealer(*store_, 0);
  }
  Rows totals(const std::string& filter = "") {
    Rows found;
    for (const Answers all = answer(derived_report(filter));
         const v1::Row& row : all.at("range_totals").rows())
      found.push_back(fmt::format("{} {}", row.values(2).integer(), row.values().rbegin()->text()));
    return found;
  }

 private:
  Store::Intake source_ = open_source(source_header(kSession));
  uint64_t sequence_ = 0;
  BatchBuilder builder_;
  std::deque<Name> names_;
  const Name nvtx_{"nvtx"}, launch_{"cudaLaunchKernel"};
};

TEST_F(Ranges, LoseTheirCountersAsInSql) {
  const std::array parts = {"step",   "Iteration", "xstep",     "epoch", "layer", "#", " #",
                            "7",      "12",        " ",         "_",     "=",     "-", ", ",
                            "seq = ", "op_id = 3", "sizes = [", "\n",    "\t",    "é"};
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int i = 0; i < 3000; ++i) {
    std::string name;
    for (uint64_t left = 1 + random() % 5; left > 0; --left)
      name += parts.at(random() % parts.size());
    range(name, 10 * i, 5);
  }
  send();
  expect_same(answer(plain_report()), answer(derived_report()), "(?!range_totals).*");
}

TEST_F(Ranges, WithIdsAreGroupedOnceThereAreManyInAnySegments) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto digits = [&random](int count) {
    return fmt::format("{:016x}", random()).substr(0, count);
  };
  for (int segment = 0; segment < 2; ++segment) {
    for (int i = 600 * segment; i < 600 * (segment + 1); ++i) {
      range(fmt::format("request {}", i), 100 * i, 30);
      range(fmt::format("job {}-{}-{}-{}-{} done", digits(8), digits(4), digits(4), digits(4),
                        digits(12)),
            100 * i + 40, 20);
      range(fmt::format("layer {}", i % 2), 100 * i + 70, 10 - i % 2);
    }
    send();
    EXPECT_EQ(totals().size(), segment == 0 ? 1202 : 4);
  }
  EXPECT_THAT(totals(),
              ElementsAre("1200 request *", "1200 job * done", "600 layer 0", "600 layer 1"));
  EXPECT_THAT(totals("range: 'request 77'"), ElementsAre("1 request *"));
}

using Gaps = Ranges;

TEST_F(Gaps, AreSummedWithinThePartsThatTheRuleJudges) {
  for (int64_t at = 0; at < 100'000'000; at += at % 23'000'000 < 70'000 ? 1'700'000 : 70'000)
    kernel(at, 20'000 + at % 17'000'000 / 600);
  send();
  const Answers plain = answer(plain_report());
  ASSERT_THAT(plain.at("rules").DebugString(), testing::HasSubstr("gpu_time_util"));
  expect_same(plain, answer(derived_report(), kSmallSlices), kState);
}

// One stray record can make a session count from 1970.
TEST_F(Ranges, KeepTheirTimesDecadesAfterTheStart) {
  constexpr int64_t kDecades = 1'800'000'000 * kSecond;
  range("stray", 5, 5);
  for (int64_t at = kDecades; at < kDecades + 10'000; at += 1000) {
    range("far", at, 900);
    kernel(at + 1);
  }
  send();
  expect_same(answer(plain_report()), answer(derived_report()), kState);
}

TEST_F(Ranges, AreComparedByPatternIfEitherSessionHasMany) {
  for (int i = 0; i < 1001; ++i) range(fmt::format("request {}", i), 100 * i, 30);
  send();
  for (int i = 0; i < 10; ++i) range(fmt::format("request {}", i), 100 * i, 30);
  add({with_end(take())}, "session2");
  const Answers answers =
      answer(diff_statements(kSession, "session2", {}), {}, {kSession, "session2"});
  ASSERT_EQ(answers.at("ranges").rows_size(), 1);
  EXPECT_EQ(answers.at("ranges").rows(0).values().rbegin()->text(), "request *");
}

// As in PyTorch Lightning. Each range's parent then depends on all before it.
TEST_F(Ranges, ThatCrossHaveTheSameTreeInSlices) {
  for (int64_t step = 0; step < 300; ++step) {
    range("ProfilerStep", 1000 * step, 999);
    range("batch", 1000 * step + 400, 800, 1);
    range("optimizer", 1000 * step + 1050, 100, 2);
    for (int64_t at = 10; at < 1000; at += 200) kernel(1000 * step + at + 50);
    if (step % 100 == 99) send();
  }
  const Answers whole = answer(derived_report());
  EXPECT_EQ(whole.at("ranges").rows_size(), 3);
  expect_same(whole, answer(derived_report(), kSmallSlices));
}

TEST_F(Ranges, ThatComeLateSpoilOnlyTheSummariesThatReadThem) {
  for (int64_t at = 0; at < 60'000; at += 100) kernel(at);
  send();
  const auto written = [this](const std::string& summary) {
    answer(derived_report(), kAsIfLarge);
    std::map<fs::path, fs::file_time_type> times;
    for (const fs::path& file : list_directory(store_->summary_folder(kSession))) {
      if (file.filename().native().starts_with(summary)) times[file] = fs::last_write_time(file);
    }
    return times;
  };
  const auto kernels = written("kernel_times"), tree = written("range_tree");
  ASSERT_GT(tree.size(), 3);
  range("late", 50'000, 100);
  send();
  EXPECT_EQ(written("kernel_times"), kernels);
  const auto now = written("range_tree");
  EXPECT_EQ(*now.begin(), *tree.begin());
  EXPECT_NE(now, tree);
}

TEST_F(Ranges, TakeTheirSummariesWithThemWhenTheyExpire) {
  for (int64_t at = 0; at < 120'000; at += 100) {
    kernel(at);
    if (at % 60'000 == 59'900) send();
  }
  answer(derived_report(), kAsIfLarge);
  Snapshot snapshot = store_->snapshot({kSession});
  const size_t before = kept_files();
  remove_outdated_summaries(*store_, snapshot);
  EXPECT_EQ(kept_files(), before);

  const int64_t first = std::ranges::min(snapshot.segment_files, {}, &SegmentFile::segment).segment;
  std::erase_if(snapshot.segment_files,
                [first](const SegmentFile& file) { return file.segment == first; });
  snapshot.sessions.front().sources.front().kept_from_ns = 60'000;
  remove_outdated_summaries(*store_, snapshot);
  EXPECT_FALSE(fs::exists(store_->summary_folder(kSession) / fmt::format("census.{}", first)));
  EXPECT_NEAR(static_cast<double>(kept_files()) / static_cast<double>(before), 0.5, 0.15);
}

class CorpusDerivation : public PlainAnswers, public testing::WithParamInterface<const char*> {};

TEST_P(CorpusDerivation, GivesThePlainAnswers) {
  const fs::path folder = fs::path(KERNWIRE_SOURCE) / "../shared/corpus" / GetParam();
  if (!fs::exists(folder)) GTEST_SKIP() << "there is no ../shared";
  int files = 0;
  for (const fs::path& file : list_directory(folder)) {
    readers::Input input(file, open_file(file, O_RDONLY));
    if (file.native().find("truth") != std::string::npos || readers::find_format(input) == nullptr)
      continue;
    SCOPED_TRACE(file.filename());
    readers::ScratchFile scratch;
    const readers::StagedSource staged = readers::read_profile(input, scratch);
    v1::SourceHeader header = source_header(fmt::format("file{:04}", ++files));
    header.set_started_at_ns(staged.header.started_at_ns());
    *header.mutable_imported() = staged.header.imported();
    Store::Intake intake = open_source(header);
    Batches batches;
    for (size_t i = 1; i <= staged.pieces.size(); ++i) *batches.Add() = staged.batch(i);
    store_->append(intake, batches);
    seal();
    const Answers whole = answer(derived_report(), {}, {header.session()});
    Statements plain = plain_report();
    // Its plain SQL takes minutes, and can't do ranges that cross.
    *std::ranges::find(plain, "ranges", &internal::Statement::name)->mutable_sql() =
        "SELECT 1 AS depth";
    // Which of several that tie is named, the plain SQL leaves to chance.
    expect_same(answer(plain, {}, {header.session()}), whole,
                R"(ranges\..*|rules.start_ns|stream_idle.longest_range)");
    expect_same(whole, answer(derived_report(), {.slice_records = 2000}, {header.session()}));
  }
  EXPECT_GT(files, 0);
}

INSTANTIATE_TEST_SUITE_P(Folders, CorpusDerivation, testing::ValuesIn(kFolders),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace kernwire::server

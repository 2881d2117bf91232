#include "server/pool/merge_policy.h"

#include <random>

#include "tests/unit/support.h"

namespace kernwire::server {
namespace {

// Seals a segment at each tick, and merges as the policy says.
struct Source {
  void seal(std::optional<int64_t> records) {
    ++now;
    segments.push_back({now, records, 1, now, now});
    sealed += records.value_or(0);
    merge(false);
  }

  void merge(bool has_ended) {
    for (std::span<const SegmentSize> inputs;
         !(inputs = choose_merge(segments, has_ended, longest)).empty();) {
      ASSERT_GE(inputs.size(), 2);
      SegmentSize merged{0, 0, 0, inputs.front().first_sealed_at_ns,
                         inputs.back().last_sealed_at_ns};
      for (const SegmentSize& input : inputs) {
        ASSERT_TRUE(input.records);
        *merged.records += *input.records;
        merged.parts += input.parts;
      }
      ASSERT_LE(*merged.records, 1'000'000);
      ASSERT_LE(merged.last_sealed_at_ns - merged.first_sealed_at_ns, longest);
      rewritten += *merged.records;
      const auto first = segments.begin() + (inputs.data() - segments.data());
      *first = merged;
      segments.erase(first + 1, first + std::ssize(inputs));
    }
  }

  int64_t longest = 360;
  std::vector<SegmentSize> segments;
  int64_t now = 0;
  int64_t sealed = 0;
  int64_t rewritten = 0;
};

TEST(MergePolicy, LeavesAFewSegmentsOfARunAloneUntilItEnds) {
  Source source;
  for (int i = 0; i < 7; ++i) source.seal(10);
  EXPECT_EQ(source.segments.size(), 7);
  source.merge(true);
  EXPECT_EQ(source.segments.size(), 1);
}

TEST(MergePolicy, NeverMergesAcrossASegmentOfUnknownSize) {
  Source source;
  for (int i = 0; i < 9; ++i) source.seal(i == 4 ? std::nullopt : std::optional(10));
  source.merge(true);
  EXPECT_EQ(source.segments.size(), 3);
}

TEST(MergePolicy, RewritesARecordOnlyAFewTimesAndKeepsFewSegments) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable
  for (const int64_t most : {10, 3000, 50'000, 400'000, 2'000'000}) {
    Source source;
    for (int i = 0; i < 2000; ++i) source.seal(std::uniform_int_distribution(1L, most)(random));
    source.merge(true);
    EXPECT_LE(source.rewritten, 4 * source.sealed) << most;
    EXPECT_LE(std::ssize(source.segments), 2 * (source.sealed / 1'000'000 + 2000 / 360 + 1))
        << most;
  }
}

}  // namespace
}  // namespace kernwire::server

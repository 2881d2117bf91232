#include <random>

#include "tests/unit/server/store_fixture.h"

namespace kernwire::server {
namespace {

constexpr int64_t kMicrosecond = 1000;

// A host's clock, and what an agent would measure of it.
struct Host {
  int64_t truth(int64_t time) const {
    return offset + std::llround(drift * static_cast<double>(time - kOrigin));
  }

  // One in five waits in a queue, all of it on one leg.
  ClockKnot reading(int64_t time, std::mt19937& random) const {
    const bool queued = random() % 5 == 0;
    const auto error =
        static_cast<int64_t>(queued ? 5 * kMillisecond : 40 * kMicrosecond + random() % 20'000);
    const auto miss = static_cast<int64_t>(
        queued ? error - 50'000 : static_cast<int64_t>(random() % 40'000) - 20'000);
    return {time, truth(time) + miss, error};
  }

  int64_t offset;
  double drift;
};

TEST(ClockTrack, FollowsOffsetAndDriftWithinItsStatedErrorAndNeverChangesItsPast) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const Host host{(static_cast<int64_t>(random() % 20) - 10) * kSecond + kMillisecond,
                    (static_cast<int>(random() % 81) - 40) * 1e-6};
    ClockTrack track;
    std::vector<std::pair<int64_t, int64_t>> sealed;
    for (int64_t from = kOrigin; from < kOrigin + 600 * kSecond; from += 120 * kSecond) {
      std::vector<ClockKnot> readings;
      for (int64_t time = from + kSecond; time < from + 120 * kSecond; time += 2 * kSecond)
        readings.push_back(host.reading(time, random));
      extend_track(track, readings, kOrigin, from + 120 * kSecond);
      for (int64_t time = from; time < from + 120 * kSecond; time += kSecond)
        sealed.emplace_back(time, correction_at(track, time));
    }
    const int64_t stated = std::ranges::max(track, {}, &ClockKnot::error).error;
    for (const auto& [time, correction] : sealed) {
      ASSERT_EQ(correction_at(track, time), correction) << seed;
      ASSERT_LE(std::abs(correction - host.truth(time)), std::min(stated, 200 * kMicrosecond))
          << seed;
    }
    EXPECT_LT(stated, kMillisecond) << seed;
    EXPECT_LT(track.size(), 40) << seed;
  }
}

TEST(ClockTrack, DropsAPoorFirstReadingOfAClockThatDriftsFast) {
  const Host host{4 * kSecond, 500e-6};
  std::vector<ClockKnot> readings = {{kOrigin, host.truth(kOrigin) - 2'900'000, 3'000'000}};
  for (const int64_t time : {kOrigin + 2 * kSecond, kOrigin + 4 * kSecond})
    readings.push_back({time, host.truth(time), 25'000});
  ClockTrack track;
  extend_track(track, readings, kOrigin, kOrigin + 4 * kSecond);
  EXPECT_LE(std::abs(correction_at(track, kOrigin) - host.truth(kOrigin)), 1);
}

TEST(ClockTrack, LeavesAClockAloneThatIsBetterThanOurMeasurement) {
  ClockTrack track;
  extend_track(track, {{kOrigin, 30, 100}, {kOrigin + kSecond, -50, 100}}, kOrigin,
               kOrigin + kSecond);
  EXPECT_EQ(correction_at(track, kOrigin + 5), 0);
  EXPECT_EQ(track.back().error, 150);
}

TEST(ClockTrack, OwnsUpToAClockThatWasSetAndDoesNotTakeThatForDrift) {
  ClockTrack track;
  extend_track(track, {{kOrigin, kSecond, 100}, {kOrigin + 4 * kSecond, 3 * kSecond, 100}}, kOrigin,
               kOrigin + 9 * kSecond);
  EXPECT_EQ(correction_at(track, kOrigin + 9 * kSecond), 3 * kSecond);
  EXPECT_GT(std::ranges::max(track, {}, &ClockKnot::error).error, 2 * kSecond);
}

class JobClocks : public StoreFixture {
 protected:
  // One kernel at the same true instant in each task, whose clock is `behind` the collector's.
  void add_task(const std::string& host, int64_t behind, std::optional<int64_t> measured) {
    v1::SourceHeader header = source_header(kSession, host);
    header.mutable_run()->mutable_job()->set_task(tasks_++);
    BatchBuilder builder;
    const Name name("k");
    builder.add_kernel(work(500 - behind, 10), name, {});
    v1::Batch batch = with_end(builder.take());
    batch.mutable_end()->set_time_ns(kOrigin + kSecond - behind);
    batch.add_processes()->set_process(1);
    v1::ClockSample& sample = *batch.add_clock_samples();
    sample.set_realtime_ns(kOrigin - behind);
    if (measured) {
      sample.set_collector_offset_ns(*measured);
      sample.set_collector_error_ns(100);
    }
    Store::Intake intake = open_source(header);
    store_->append(intake, numbered(1, {batch}));
  }

  Rows starts() { return rows("SELECT host, start_ns, duration_ns FROM kernels ORDER BY process"); }

  int tasks_ = 0;
};

TEST_F(JobClocks, HostsLineUpAndOneHostsTasksStayExact) {
  add_task("a", 3 * kSecond, 3 * kSecond + 20);
  add_task("b", -7 * kSecond, -7 * kSecond - 30);
  add_task("a", 3 * kSecond, 3 * kSecond - 60);
  add_task("b", -7 * kSecond, std::nullopt);
  const Rows before = starts();
  ASSERT_EQ(before.size(), 4);
  EXPECT_EQ(before[0], before[2]);
  EXPECT_EQ(before[1], before[3]);
  EXPECT_THAT(rows("SELECT bool_and(abs(start_ns - 500) <= 100) FROM kernels"),
              ElementsAre("true"));
  EXPECT_THAT(rows("SELECT count(clock_error_ns), (SELECT count(*) FROM notes) FROM processes"),
              ElementsAre("4|0"));
  seal();
  open(data_);
  EXPECT_EQ(starts(), before);
}

TEST_F(JobClocks, TwoMachinesOfOneNameKeepTheirOwnClocks) {
  add_task("localhost", 0, 0);
  add_task("localhost", 5 * kSecond, 5 * kSecond);
  EXPECT_THAT(starts(), ElementsAre("localhost|500|10", "localhost|500|10"));
  EXPECT_THAT(rows("SELECT duration_ns FROM sessions"), ElementsAre("1000000000"));
}

TEST_F(JobClocks, AHostThatNobodyMeasuredIsNamed) {
  add_task("a", 0, std::nullopt);
  add_task("b", kSecond, std::nullopt);
  add_task("a", 0, std::nullopt);
  EXPECT_THAT(rows("SELECT clock_error_ns FROM processes ORDER BY process"),
              ElementsAre("0", "NULL", "0"));
  EXPECT_THAT(rows("SELECT code, message FROM notes"),
              ElementsAre(HasSubstr("clocks_unaligned|No collector measured the clock of b,")));
}

}  // namespace
}  // namespace kernwire::server

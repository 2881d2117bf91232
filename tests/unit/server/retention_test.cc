#include "server/fleet/retention.h"

#include <fmt/format.h>

#include "server/sealing/sealer.h"
#include "tests/unit/server/store_fixture.h"

namespace kernwire::server {
namespace {

constexpr int64_t kHour = 3600 * kSecond;

class RetentionTest : public StoreFixture {
 protected:
  void sweep(const StoragePolicy& policy, int64_t later = 0) {
    Retention(*store_, live_, policy).sweep(realtime_ns() + later);
  }

  // One more segment, for one more second of a run that goes on.
  void add_second(Store::Intake& intake) {
    const auto second = static_cast<int64_t>(intake.journal->received()) + 1;
    v1::Batch batch = kernel_batch(fmt::format("second{}", second), 10);
    batch.add_clock_samples()->set_realtime_ns(kOrigin + second * kSecond);
    if (second == 1) {
      batch.MergeFrom(batch_from(fmt::format(
          "processes {{ process: 1 rank: 3 }} windows {{ process: 1 start_ns: {} }}"
          "symbols {{ process: 1 function: 'main' }} stacks {{ process: 1 frames: '0' }}",
          kOrigin)));
    }
    store_->append(intake, numbered(second, {batch}));
    const Sealer sealer(*store_, 0);
  }

  Rows sessions() { return store_->catalogue().session_ids({}); }

  int64_t stored_bytes() {
    int64_t bytes = 0;
    for (const SessionUsage& session : store_->usage(false).sessions) bytes += session.bytes;
    return bytes;
  }

  int64_t bytes_on_disk() const {
    uintmax_t bytes = 0;
    for (const auto& entry : fs::recursive_directory_iterator(data_ / "segments"))
      bytes += entry.is_regular_file() ? entry.file_size() : 0;
    return static_cast<int64_t>(bytes);
  }
};

TEST_F(RetentionTest, AgeCountsFromWhenASessionEndedHere) {
  add({with_end(kernel_batch("k"))});
  sweep({.keep_for_ns = kHour}, kHour / 2);
  EXPECT_THAT(sessions(), ElementsAre(kSession));
  sweep({.keep_for_ns = kHour}, 2 * kHour);
  EXPECT_THAT(sessions(), IsEmpty());
  int64_t position = INT64_MAX;
  EXPECT_EQ(store_->catalogue().access().audit_entries("", position, 9).at(0).detail(),
            "of ada, for --keep-for");
}

TEST_F(RetentionTest, SizeTakesTheOldestAndNoMore) {
  for (const char* id : {"session1", "session2", "session3"})
    add({with_end(kernel_batch("k"))}, id);
  seal();
  EXPECT_EQ(stored_bytes(), bytes_on_disk());
  sweep({.keep_bytes = stored_bytes()});
  EXPECT_EQ(sessions().size(), 3);
  sweep({.keep_bytes = stored_bytes() - 1});
  EXPECT_THAT(sessions(), ElementsAre("session3", "session2"));
  EXPECT_EQ(stored_bytes(), bytes_on_disk());
}

TEST_F(RetentionTest, ASessionThatGoesOnLosesItsOldestRecordsAndSaysSo) {
  Store::Intake intake = open_source(source_header(kSession));
  const LiveSources::Line line(live_, intake.source.id);
  for (int i = 0; i < 3; ++i) add_second(intake);
  sweep({.keep_bytes = stored_bytes() - 1});
  EXPECT_THAT(rows("SELECT name, rank, count(*) FROM kernels GROUP BY ALL ORDER BY 1"),
              ElementsAre("second2|3|10", "second3|3|10"));
  EXPECT_EQ(store_->session(kSession)->sources.at(0).kernels, 20);
  EXPECT_THAT(rows("SELECT start_ns FROM windows"), ElementsAre("1000000000"));
  EXPECT_THAT(rows("SELECT code, message FROM notes"),
              ElementsAre(AllOf(HasSubstr("records_expired"), HasSubstr("first 1.00 s"))));

  sweep({.keep_for_ns = kHour}, 100 * kHour);
  add_second(intake);
  EXPECT_THAT(rows("SELECT DISTINCT name, rank FROM kernels"), ElementsAre("second4|3"));
  EXPECT_THAT(rows("SELECT function FROM frames"), ElementsAre("main"));
  EXPECT_THAT(rows("FROM missing_batches"), IsEmpty());
  EXPECT_EQ(stored_bytes(), bytes_on_disk());
}

TEST_F(RetentionTest, ASilentSessionIsKeptForItsAgentUntilItIsOld) {
  v1::SourceHeader header = source_header(kSession);
  header.set_from_recording(true);
  Store::Intake intake = open_source(header);
  add_second(intake);
  sweep({.keep_bytes = 1}, kHour);
  EXPECT_THAT(sessions(), ElementsAre(kSession));
  sweep({.keep_bytes = 1}, 25 * kHour);
  EXPECT_THAT(sessions(), IsEmpty());
}

TEST_F(RetentionTest, AQuotaBindsOnlyItsUser) {
  add({kernel_batch("k")});
  EXPECT_ERROR(Retention(*store_, live_, {.quota_bytes = 10}).require_room("ada"), kExhausted,
               "a quota of 10 B");
  EXPECT_NO_THROW(Retention(*store_, live_, {.quota_bytes = 10}).require_room("bob"));
  EXPECT_NO_THROW(Retention(*store_, live_, {.quota_bytes = 10, .user_quota_bytes = {{"ada", 0}}})
                      .require_room("ada"));
}

}  // namespace
}  // namespace kernwire::server

#include <random>

#include "agent/diagnosis/notes.h"
#include "common/batch_codec.h"
#include "common/ids.h"
#include "tests/unit/agent/outbox_fixture.h"

namespace kernwire::agent {
namespace {

using testing::Pair;

// It does not compress, so it takes a known room.
std::string noise(size_t bytes) {
  std::mt19937 random(bytes);
  std::string text(bytes, '\0');
  for (char& c : text) c = static_cast<char>(random());
  return text;
}

v1::Batch batch_of(size_t bytes) {
  v1::Batch batch;
  batch.add_output()->set_data(noise(bytes));
  return batch;
}

std::vector<uint64_t> sequences_in(Spool& spool, uint64_t after = 0, size_t bytes = SIZE_MAX) {
  std::vector<uint64_t> found;
  for (const v1::EncodedBatch& batch : spool.read_after(after, bytes)) {
    found.push_back(batch.sequence());
  }
  return found;
}

class SpoolTest : public testing::Test {
 protected:
  SpoolTest() { header_.set_source(new_source_id()); }

  std::unique_ptr<Spool> spool_with(int batches, size_t bytes,
                                    uint64_t max_bytes = Spool::kDefaultBytes) const {
    auto spool = std::make_unique<Spool>(folder_.path(), header_, max_bytes);
    for (int i = 0; i < batches; ++i) EXPECT_TRUE(spool->append(batch_of(bytes), false));
    return spool;
  }

  fs::path directory() const { return folder_ / header_.source(); }
  fs::path first_file() const { return list_directory(directory()).front(); }

  TemporaryFolder folder_;
  v1::SourceHeader header_;
};

TEST_F(SpoolTest, KeepsBatchesUntilTheyAreReleased) {
  const auto spool = spool_with(4, 1000);
  EXPECT_EQ(decode_batch(spool->read_after(0, 1).at(0)).output(0).data(), noise(1000));
  EXPECT_THAT(sequences_in(*spool, 1, 1500), ElementsAre(2, 3));
  spool->release_through(2);
  EXPECT_THAT(sequences_in(*spool), ElementsAre(3, 4));
  spool->release_through(4);
  EXPECT_TRUE(spool->empty());
}

TEST_F(SpoolTest, WhenFullRefusesWithoutUsingUpANumber) {
  const auto spool = spool_with(2, 1000, 2500);
  EXPECT_FALSE(spool->append(batch_of(1000), false));
  EXPECT_TRUE(spool->append(batch_of(1000), true));
  spool->release_through(2);
  EXPECT_TRUE(spool->append(batch_of(1000), false));
  EXPECT_THAT(sequences_in(*spool), ElementsAre(3, 4));
}

TEST_F(SpoolTest, GivesBackTheDiskButRemembersItsNumbering) {
  auto spool = spool_with(5, 2 << 20);
  EXPECT_EQ(first_file().filename(), "000000000001.kernwire");
  spool->release_through(3);
  EXPECT_EQ(first_file().filename(), "000000000003.kernwire");
  spool->release_through(5);
  EXPECT_EQ(first_file().filename(), "000000000005.kernwire");
  spool.reset();
  spool = Spool::adopt(directory());
  spool->append({}, true);
  EXPECT_THAT(sequences_in(*spool), ElementsAre(5, 6));
}

TEST_F(SpoolTest, IsAdoptedOnlyOnceItsAgentHasGone) {
  auto spool = spool_with(2, 10);
  EXPECT_FALSE(Spool::adopt(directory()));
  spool.reset();
  spool = Spool::adopt(directory());
  ASSERT_TRUE(spool);
  EXPECT_EQ(spool->header().source(), header_.source());
  EXPECT_FALSE(spool->has_end());
  Outbox(*spool).ship_end({});
  spool.reset();
  spool = Spool::adopt(directory());
  EXPECT_TRUE(spool->has_end());
  EXPECT_THAT(sequences_in(*spool), ElementsAre(1, 2, 3));
}

TEST_F(SpoolTest, GoesOnAfterADeathInMidWrite) {
  for (const int batches : {1, 3}) {
    spool_with(batches, 1000);
    fs::resize_file(first_file(), fs::file_size(first_file()) - 500);
    auto spool = Spool::adopt(directory());
    Outbox(*spool).ship_end({});
    spool.reset();
    spool = Spool::adopt(directory());
    EXPECT_EQ(sequences_in(*spool).size(), batches);
    EXPECT_TRUE(spool->has_end()) << batches;
    spool->remove_files();
  }
}

TEST_F(SpoolTest, AdoptsNoFolderButASpools) {
  make_directories(folder_ / "thesis");
  EXPECT_FALSE(Spool::adopt(folder_ / "thesis"));
  EXPECT_TRUE(fs::exists(folder_ / "thesis"));
  spool_with(0, 0);
  EXPECT_FALSE(Spool::adopt(directory()));
  EXPECT_FALSE(fs::exists(directory()));
}

TEST_F(SpoolTest, PassesOverABatchThatTheDiskDamaged) {
  const auto spool = spool_with(3, 1000);
  std::string bytes = *read_file(first_file());
  bytes[1500] ^= 1;
  write_file_atomically(first_file(), bytes);
  EXPECT_THAT(sequences_in(*spool), ElementsAre(1, 2, 3));
  bytes[1600] ^= 1;
  write_file_atomically(first_file(), bytes);
  EXPECT_THAT(sequences_in(*spool), ElementsAre(1, 3));
}

TEST_F(SpoolTest, KeepsSparesUntilTheirRoomIsNeeded) {
  const auto spool = spool_with(3, 1000, 3500);
  spool->release_through(3, 1);
  EXPECT_TRUE(spool->empty());
  EXPECT_THAT(sequences_in(*spool), ElementsAre(2, 3));
  // A collector that lost its last batch says so when it is back.
  spool->release_through(2, 1);
  EXPECT_FALSE(spool->empty());
  for (const bool kept : {true, true, false}) EXPECT_EQ(spool->append(batch_of(1000), false), kept);
  EXPECT_THAT(sequences_in(*spool), ElementsAre(3, 4, 5));
}

TEST_F(SpoolTest, SavesWhatIsLeftAsARecording) {
  const auto spool = spool_with(3, 10);
  spool->release_through(1);
  spool->save_as(folder_ / "rest.kernwire");
  RecordLogReader reader(folder_ / "rest.kernwire");
  EXPECT_EQ(reader.next()->header().source(), header_.source());
  EXPECT_EQ(reader.next_batch()->sequence(), 2);
  EXPECT_EQ(reader.next_batch()->sequence(), 3);
  EXPECT_FALSE(reader.next());
}

TEST_F(SpoolTest, WithNoDiskHoldsABoundedAmountInMemory) {
  write_file_atomically(folder_ / "file", "");
  Spool spool(folder_ / "file/spool", header_, Spool::kDefaultBytes);
  EXPECT_EQ(spool.directory(), "");
  const v1::Batch batch = batch_of(10 << 20);
  for (const bool kept : {true, true, true, false}) EXPECT_EQ(spool.append(batch, false), kept);
  spool.release_through(1);
  EXPECT_TRUE(spool.append(batch, false));
  EXPECT_THAT(sequences_in(spool), ElementsAre(2, 3, 4));
}

class OutboxTest : public OutboxFixture {
 protected:
  OutboxTest() : OutboxFixture(10'000) {}
};

TEST_F(OutboxTest, ShipsOnlyWhatIsNew) {
  EXPECT_THAT(shipped(), IsEmpty());
  for (const char* message : {"first", "first", "second"}) {
    outbox_.add_note(make_note(1, Severity::kInfo, "code", message));
    outbox_.ship();
  }
  EXPECT_EQ(shipped().size(), 2);
  ASSERT_EQ(outbox_.notes().size(), 1);
  EXPECT_EQ(outbox_.notes()[0].message(), "second");
}

TEST_F(OutboxTest, LossCountsAreCumulative) {
  outbox_.count_loss(1, "buffer_full", 0);
  EXPECT_THAT(outbox_.notes(), testing::IsEmpty());
  outbox_.count_loss(1, "buffer_full", 5);
  EXPECT_THAT(losses(), ElementsAre(Pair("buffer_full", 5)));
  outbox_.count_loss(1, "buffer_full", 3);
  EXPECT_THAT(losses(), ElementsAre(Pair("buffer_full", 8)));
  EXPECT_EQ(shipped().size(), 2);
  EXPECT_THAT(shipped().back().notes(0).message(), HasSubstr("8 records came faster"));
}

TEST_F(OutboxTest, AFullSpoolCostsRecordsButNeverFactsOrTheEnd) {
  const Name small("small"), large(noise(20'000));
  outbox_.records().add_mark(1, {1, 42}, &small, nullptr);
  outbox_.ship();
  outbox_.records().add_mark(2, {1, 42}, &large, nullptr);
  outbox_.records().add_mark(3, {1, 42}, &small, nullptr);
  outbox_.facts().add_processes()->set_process(1);
  outbox_.ship();
  outbox_.add_output(false, noise(20'000));
  outbox_.ship_end({});

  EXPECT_THAT(sequences_in(spool_), ElementsAre(1, 2, 3));
  EXPECT_THAT(rows("marks", {"time_ns", "name"}), ElementsAre("1|small"));
  EXPECT_THAT(losses(), ElementsAre(Pair("spool_full", 3)));
  EXPECT_EQ(shipped().at(1).processes_size(), 1);
  EXPECT_TRUE(shipped().at(2).has_end());
}

}  // namespace
}  // namespace kernwire::agent

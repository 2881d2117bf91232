#include <sys/socket.h>

#include <atomic>
#include <future>
#include <random>

#include "agent/delivery/uploader.h"
#include "agent/diagnosis/notes.h"
#include "common/os/ids.h"
#include "common/os/message_pipe.h"
#include "common/os/spawn.h"
#include "common/os/unix_socket.h"
#include "common/records/batch_codec.h"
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

constexpr const char* kTrouble = "the collector cannot use S3.";
constexpr const char* kCarryFlag = "--carry-ssh-run";

// A pool's end of an upload. Each opening reaches a new collector, which has only what is safe.
class FakePool {
 public:
  struct Turn {
    int opening = 0;  // from 1
    int request = 0;  // in that opening, from 0
    bool takes = true;
    bool saves = true;
    bool cancels = false;
    std::string trouble;
  };

  explicit FakePool(std::function<void(Turn&)> decide)
      : decide_(std::move(decide)), thread_([this] { serve(); }) {}
  ~FakePool() { shutdown(sockets_.first.get(), SHUT_RDWR); }

  internal::Endpoint endpoint() const {
    internal::Endpoint endpoint;
    endpoint.set_link(sockets_.second.get());
    return endpoint;
  }

  std::atomic<uint64_t> safe = 0;
  std::atomic<int> openings = 0;
  std::atomic<bool> saw_gap = false;

 private:
  void serve() {
    uint64_t received = 0;
    int count = 0;
    for (v1::UploadRequest request; receive_message(sockets_.first.get(), request);) {
      if (request.has_header()) {
        ++openings;
        count = 0;
        received = safe;
      }
      Turn turn{.opening = openings, .request = count++};
      decide_(turn);
      for (const v1::EncodedBatch& batch : request.batches()) {
        if (batch.sequence() > received + 1 && turn.takes) saw_gap = true;
        if (turn.takes) received = std::max(received, batch.sequence());
      }
      if (turn.saves && turn.trouble.empty()) safe = received;
      v1::UploadReply reply;
      reply.set_received(received);
      reply.set_safe_to_delete(safe);
      reply.set_trouble(turn.trouble);
      if (turn.cancels) reply.add_controls()->set_action(v1::RunControl::CANCEL);
      send_message(sockets_.first.get(), reply);
    }
  }

  const std::function<void(Turn&)> decide_;
  const std::pair<UniqueFd, UniqueFd> sockets_ = make_socket_pair();
  std::jthread thread_;
};

class UploaderTest : public SpoolTest {
 protected:
  UploaderTest() { Outbox(*spool_).ship_end({}); }

  static bool finish(Uploader& uploader) {
    return uploader.finish([] { return false; });
  }

  const std::unique_ptr<Spool> spool_ = spool_with(3, 600'000);
};

TEST_F(UploaderTest, WaitsForACollectorThatIsBehind) {
  FakePool pool([](FakePool::Turn& turn) {
    turn.takes = turn.request > 5;
    turn.saves = turn.request > 15;
  });
  Uploader uploader(*spool_, pool.endpoint(), {});
  EXPECT_TRUE(finish(uploader));
  EXPECT_EQ(pool.safe, 4);
  EXPECT_FALSE(pool.saw_gap);
}

TEST_F(UploaderTest, GivesUpOnACollectorThatMakesNothingSafe) {
  FakePool pool([](FakePool::Turn& turn) { turn.saves = false; });
  Uploader uploader(*spool_, pool.endpoint(), {}, {.without_advance = 200 * kMillisecond});
  ASSERT_TRUE(uploader.wait_until_accepted(std::chrono::seconds(60)));
  EXPECT_FALSE(finish(uploader));
  EXPECT_EQ(uploader.failure(), kStalledUpload);
  EXPECT_THAT(sequences_in(*spool_), ElementsAre(1, 2, 3, 4));
}

TEST_F(UploaderTest, TroubleIsNoProgressButLetsTheRunStartAndBeControlled) {
  FakePool pool([](FakePool::Turn& turn) {
    turn.trouble = kTrouble;
    turn.cancels = turn.request == 5;
  });
  std::optional<bool> connected;
  std::promise<void> cancelled;
  std::vector<std::string> told;
  Uploader uploader(
      *spool_, pool.endpoint(),
      {[&](bool answered, const std::string&) { connected = answered; },
       [&](const v1::RunControl&) { cancelled.set_value(); },
       [&](const std::string& message) { told.push_back(message); }},
      {.after_loss = 200 * kMillisecond, .without_advance = INT64_MAX, .with_trouble = INT64_MAX});
  EXPECT_TRUE(uploader.wait_until_accepted(std::chrono::seconds(60)));
  cancelled.get_future().wait();
  EXPECT_FALSE(finish(uploader));
  EXPECT_EQ(connected, true);
  EXPECT_EQ(uploader.failure(), kTrouble);
  EXPECT_THAT(told, ElementsAre(AllOf(HasSubstr("records are delayed"), HasSubstr(kTrouble))));
  EXPECT_THAT(sequences_in(*spool_), ElementsAre(1, 2, 3, 4));
}

void trouble_at_first(FakePool::Turn& turn) {
  if (turn.opening == 1) turn.trouble = kTrouble;
}

TEST_F(UploaderTest, LastingTroubleLeadsToAnotherCollector) {
  FakePool pool(trouble_at_first);
  Uploader uploader(*spool_, pool.endpoint(), {},
                    {.after_loss = 60 * kSecond, .with_trouble = 200 * kMillisecond});
  EXPECT_TRUE(finish(uploader));
  EXPECT_EQ(pool.openings, 2);
  EXPECT_EQ(pool.safe, 4);
  EXPECT_FALSE(pool.saw_gap);
}

// The CLI's end of `run --ssh --detach`, between an uploader and a pool.
class CarrierTest : public UploaderTest {
 protected:
  internal::Endpoint carry_to(const FakePool& pool) {
    internal::Plan plan;
    *plan.mutable_collector() = pool.endpoint();
    auto [ours, theirs] = make_socket_pair();
    carrier_ = spawn({.argv = {installed_file("bin/kernwire"), kCarryFlag},
                      .environment = Environment::current(),
                      .stdio = {parent_.second.get(), theirs.get(), -1},
                      .keep_fds = {plan.collector().link()}});
    send_message(parent_.first.get(), plan);
    link_ = std::move(ours);
    internal::Endpoint far_side;
    far_side.set_link(link_.get());
    return far_side;
  }

  bool was_delivered() {
    link_.reset();
    return wait_for_exit(carrier_) == 0;
  }

 private:
  const std::pair<UniqueFd, UniqueFd> parent_ = make_socket_pair();
  UniqueFd link_;
  pid_t carrier_ = 0;
};

TEST_F(CarrierTest, WaitsLongerForACollectorAtWorkThanForOneThatIsAway) {
  FakePool pool([since = monotonic_ns()](FakePool::Turn& turn) {
    turn.saves = monotonic_ns() - since > 5 * kSecond;
  });
  Uploader far_side(*spool_, carry_to(pool), {});
  EXPECT_TRUE(finish(far_side));
  EXPECT_TRUE(was_delivered());
  EXPECT_EQ(pool.safe, 4);
}

TEST_F(CarrierTest, LeavesTheFarSideItsRecordsInTrouble) {
  FakePool pool([](FakePool::Turn& turn) { turn.trouble = kTrouble; });
  Uploader far_side(*spool_, carry_to(pool), {});
  EXPECT_FALSE(finish(far_side));
  EXPECT_FALSE(was_delivered());
  EXPECT_THAT(sequences_in(*spool_), ElementsAre(1, 2, 3, 4));
}

TEST_F(CarrierTest, RewindsTheFarSideForAnotherCollector) {
  FakePool pool(trouble_at_first);
  Uploader far_side(*spool_, carry_to(pool), {},
                    {.after_loss = 60 * kSecond, .with_trouble = 200 * kMillisecond});
  EXPECT_TRUE(finish(far_side));
  EXPECT_TRUE(was_delivered());
  EXPECT_EQ(pool.openings, 2);
  EXPECT_EQ(pool.safe, 4);
  EXPECT_FALSE(pool.saw_gap);
}

class OutboxTest : public OutboxFixture {
 protected:
  OutboxTest() : OutboxFixture(10'000) {}
};

TEST_F(OutboxTest, ShipsOnlyWhatIsNew) {
  EXPECT_THAT(shipped(), IsEmpty());
  for (const char* message : {"first", "first", "second"}) {
    outbox_.add_note(make_note(1, notes::kLeftRunning, message));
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
  outbox_.records().add_symbol(1, 0, {.function = "main"});
  outbox_.records().add_stack(1, 0, std::array<int64_t, 1>{0}, kNull);
  outbox_.ship();
  outbox_.add_output(false, noise(20'000));
  outbox_.ship_end({});

  EXPECT_THAT(sequences_in(spool_), ElementsAre(1, 2, 3));
  EXPECT_THAT(rows("marks", {"time_ns", "name"}), ElementsAre("1|small"));
  EXPECT_THAT(losses(), ElementsAre(Pair("spool_full", 3)));
  EXPECT_EQ(shipped().at(1).processes_size(), 1);
  EXPECT_EQ(shipped().at(1).symbols_size(), 1);
  EXPECT_EQ(shipped().at(1).stacks_size(), 1);
  EXPECT_TRUE(shipped().at(2).has_end());
}

}  // namespace
}  // namespace kernwire::agent

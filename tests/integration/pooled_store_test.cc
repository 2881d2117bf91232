// Two collectors' stores on one pool, driven a step at a time.
#include <fmt/format.h>

#include <future>

#include "server/pool/bucket_store.h"
#include "server/pool/caretaker.h"
#include "server/pool/reservations.h"
#include "server/sealing/sealer.h"
#include "server/store/new_segment.h"
#include "tests/integration/backends.h"
#include "tests/unit/server/store_fixture.h"

namespace kernwire::server {
namespace {

bool eventually(const std::function<bool()>& condition) {
  for (const int64_t deadline = monotonic_ns() + 120 * kSecond; monotonic_ns() < deadline;
       usleep(20'000)) {
    if (condition()) return true;
  }
  return false;
}

class Pooled : public testing::Test {
 protected:
  Store::Intake open(Store& store, bool restore_removed = false) {
    return store.open_source({.id = header_.session(), .owner = "ada", .origin_ns = kOrigin},
                             {.id = header_.source(), .host = header_.host(), .header = header_},
                             restore_removed, [](const SessionRecord*, const SourceRecord*) {});
  }

  // Batch N has N kernels, and batch `end` the end.
  static uint64_t send(Store& store, Store::Intake& intake, int first, int last, int end = 0) {
    std::vector<v1::Batch> batches;
    for (int i = first; i <= last; ++i) {
      batches.push_back(kernel_batch(fmt::format("k{}", i % 3), i));
      batches.back().add_output()->set_data(std::to_string(i));
      if (i == end) batches.back() = with_end(batches.back());
    }
    return store.append(intake, numbered(first, batches));
  }

  static void seal(Store& store) {
    const Sealer sealer(store, 0);
    ASSERT_TRUE(eventually([&] {
      return std::ranges::all_of(store.journals(),
                                 [](const auto& entry) { return entry.second->files().empty(); });
    }));
  }

  Rows rows(Store& store, const std::string& sql) {
    internal::Statement statement;
    statement.set_sql(sql);
    Result result;
    QueryRunner(store, live_, {})
        .run(
            {header_.session()}, {statement}, [] { return false; },
            [&](const v1::TablePart& part) { result.add(part); });
    return result.rows;
  }

  void expect_kernels(int count) {
    for (Store* store : {&a_, &b_}) {
      EXPECT_THAT(rows(*store, "SELECT count(*), (SELECT count(*) FROM notes) FROM kernels"),
                  ElementsAre(fmt::format("{}|0", count)));
    }
    EXPECT_EQ(a_.session(header_.session())->sources.at(0).kernels, count);
  }

  bool bucket_has_just_what_is_listed() {
    std::set<std::string> wanted = {"kernwire-store"};
    for (const SegmentFile& file : a_.catalogue().segment_files({})) wanted.insert(file.key);
    if (wanted.size() > 1) wanted.insert("manifests/session=session1/manifest.json");
    std::set<std::string> found;
    a_.segments().list([&](const auto& keys) { found.insert(keys.begin(), keys.end()); });
    return found == wanted;
  }

  size_t segments() {
    return a_.database().run("SELECT DISTINCT segment FROM segment_files").size();
  }

  TemporaryFolder folder_;
  PoolOptions options_ = new_pool();
  PooledStore a_{folder_ / "a", options_};
  PooledStore b_{folder_ / "b", options_};
  const v1::SourceHeader header_ = source_header("session1");
  LiveSources live_;
};

TEST_F(Pooled, ShowsNothingUntilItIsSealed) {
  Store::Intake intake = open(a_);
  send(a_, intake, 1, 3, 3);
  expect_kernels(0);
  EXPECT_FALSE(a_.session("session1")->sources[0].end);
  EXPECT_EQ(open(b_).journal->received(), 0);
  seal(a_);
  expect_kernels(6);
  EXPECT_TRUE(b_.session("session1")->sources[0].end);
  EXPECT_EQ(open(b_).journal->sealed(), 3);
}

TEST_F(Pooled, CountsOnceWhatTwoCollectorsHold) {
  Store::Intake old = open(a_);
  Store::Intake fresh = open(b_);
  send(a_, old, 1, 3);
  send(b_, fresh, 1, 5);
  seal(a_);
  seal(b_);
  expect_kernels(15);
  // And the other way round, where the later sealer has nothing to add.
  send(a_, old, 4, 6);
  send(b_, fresh, 6, 7, 7);
  seal(b_);
  seal(a_);
  expect_kernels(28);
  EXPECT_EQ(old.journal->sealed(), 7);
  EXPECT_TRUE(old.journal->end());
}

TEST_F(Pooled, TakesTheBatchesAgainIfItsDiskLosesThem) {
  for (const bool is_cut_short : {true, false}) {
    Store::Intake intake = open(a_);
    EXPECT_EQ(intake.journal->received(), 0);
    send(a_, intake, 1, 3);
    const Journal::File file = intake.journal->files().at(0);
    is_cut_short ? fs::resize_file(file.path, file.bytes - 1) : remove_quietly(file.path);
    seal(a_);
    EXPECT_ERROR(send(a_, intake, 4, 4), kUnavailable, "dropped its copy");
  }
  Store::Intake intake = open(a_);
  send(a_, intake, 1, 4);
  seal(a_);
  expect_kernels(10);
}

TEST_F(Pooled, DropsTheJournalOfASessionThatAnotherRemoved) {
  Store::Intake intake = open(a_);
  send(a_, intake, 1, 2);
  b_.remove_session("session1");
  seal(a_);
  EXPECT_ERROR(send(a_, intake, 3, 3), kUnavailable, "removed");
  EXPECT_ERROR(open(a_), kNotFound, "removed");
}

TEST_F(Pooled, KeepsOldBatchesOutOfASessionThatWasAddedAgain) {
  Store::Intake old = open(a_);
  send(a_, old, 1, 5);
  b_.remove_session("session1");
  Store::Intake again = open(b_, true);
  send(b_, again, 1, 1);
  seal(b_);
  seal(a_);
  expect_kernels(1);
}

TEST_F(Pooled, LeavesABacklogWithItsAgent) {
  Store::Intake intake = open(a_);
  int sent = 0;
  for (; sent < 10 && std::cmp_equal(send(a_, intake, sent + 1, sent + 1), sent + 1); ++sent) {
    // As the sealer does before it fails.
    if (sent == 0) intake.journal->file_to_seal(true, 0);
    BatchBuilder full;
    const Name name("k");
    for (int i = 0; i < 1'000'000; ++i) full.add_kernel(work(i, 1), name, {});
    a_.append(intake, numbered(++sent + 1, {full.take()}));
  }
  EXPECT_EQ(intake.journal->files().size(), 4);
}

TEST_F(Pooled, CompactsWithoutChangingAnAnswer) {
  const Caretaker first(a_, kSecond);
  const Caretaker second(b_, kSecond);
  for (int i = 1; i <= 12; ++i) {
    Store& store = i % 2 == 0 ? a_ : b_;
    Store::Intake intake = open(store);
    send(store, intake, i, i, 12);
    seal(store);
  }
  ASSERT_TRUE(eventually([&] { return segments() == 1 && bucket_has_just_what_is_listed(); }));
  expect_kernels(78);
  EXPECT_THAT(rows(b_, "SELECT name, count(*), sum(start_ns) FROM kernels GROUP BY 1 ORDER BY 1"),
              ElementsAre("k0|30|12000", "k1|22|7200", "k2|26|9400"));
  EXPECT_THAT(rows(b_,
                   "SELECT (SELECT count(*) FROM stored.kernel_names), count(*) FROM "
                   "stored.shapes"),
              ElementsAre("3|3"));
  b_.remove_session("session1");
  EXPECT_TRUE(eventually([&] { return bucket_has_just_what_is_listed(); }));
}

TEST_F(Pooled, DeletesAnUploadOnlyWhenItCanNoLongerBeListed) {
  const SourceRecord source = open(b_).source;
  NewSegment slow(b_, 1);
  write_file_atomically(slow.folder() / "kernels.parquet", "rows");
  slow.put_files(source);
  const std::string key = slow.segment().files.at(0).key;
  const std::string foreign = "kernels/session=session1/copy of 1.parquet";
  a_.bucket().put(foreign, "somebody's");
  retire_orphans(a_.database(), {key});
  EXPECT_THAT(a_.database().run("SELECT 1 FROM retired_files"), IsEmpty());

  a_.database().run("UPDATE reservations SET made_at_ns = 0");
  const Caretaker caretaker(a_, kSecond);
  ASSERT_TRUE(eventually([&] { return !a_.bucket().get(key); }));
  EXPECT_ERROR(use_reservation(b_.database(), slow.segment().id), kPrecondition, "had died");
  EXPECT_EQ(a_.bucket().get(foreign), "somebody's");
}

TEST_F(Pooled, KeepsASegmentWhoseCommitWasNotHeardOf) {
  Store::Intake intake = open(a_);
  send(a_, intake, 1, 1);
  seal(a_);
  const auto files = a_.catalogue().segment_files({});
  a_.abandon_segment({.id = files.at(0).segment, .files = files});
  EXPECT_THAT(a_.database().run("SELECT 1 FROM retired_files"), IsEmpty());
}

TEST_F(Pooled, KeepsTheFilesOfABackupAndTellsReplacedOnesFromLostOnes) {
  const Caretaker caretaker(a_, 0);
  Store::Intake intake = open(b_);
  send(b_, intake, 1, 1);
  seal(b_);
  std::optional<Upkeep::FileList> backup = a_.freeze(folder_ / "copy");
  const SegmentFile file = backup->segment_files.at(0);
  b_.remove_session("session1");
  ASSERT_TRUE(eventually([&] { return a_.database().run("SELECT 1 FROM removed_keys").empty(); }));
  // Once this has gone, the caretaker has had a whole round.
  a_.database().run("INSERT INTO retired_files VALUES ('older', 0)");
  ASSERT_TRUE(eventually([&] {
    return a_.database().run("SELECT 1 FROM retired_files WHERE key = 'older'").empty();
  }));
  EXPECT_TRUE(a_.bucket().get(file.key));
  backup.reset();
  ASSERT_TRUE(eventually([&] { return bucket_has_just_what_is_listed(); }));
  EXPECT_ERROR(a_.open_intact(file), kPrecondition, "--grace");
}

TEST_F(Pooled, SealsWhileAnotherCollectorHoldsAdmissionUp) {
  Store::Intake intake = open(a_);
  send(a_, intake, 1, 2);
  std::future<void> waiting;
  b_.catalogue().admitting([&] {
    waiting = std::async(std::launch::async, [&] { open(a_); });
    ASSERT_TRUE(eventually(
        [&] { return !b_.database().run("SELECT 1 FROM pg_locks WHERE NOT granted").empty(); }));
    seal(a_);
  });
  waiting.get();
  expect_kernels(3);
}

TEST_F(Pooled, SaysWhyAJournalIsNotSealed) {
  Store::Intake intake = open(a_);
  send(a_, intake, 1, 2);
  write_file_atomically(a_.scratch_directory(), "no folder");
  {
    const Sealer sealer(a_, 0);
    ASSERT_TRUE(eventually([&] { return !intake.journal->trouble().empty(); }));
  }
  EXPECT_THAT(intake.journal->trouble(), HasSubstr("scratch"));
  EXPECT_THAT(a_.database().run("SELECT 1 FROM reservations"), IsEmpty());
  remove_quietly(a_.scratch_directory());
  seal(a_);
  EXPECT_EQ(intake.journal->trouble(), "");
  expect_kernels(3);
}

TEST_F(Pooled, RefusesAnotherPoolsHalf) {
  const auto open_with = [&](const std::string& catalogue, const BucketOptions& bucket) {
    const PooledStore store(folder_ / "c", {catalogue, bucket});
  };
  const PoolOptions other = new_pool();
  EXPECT_ERROR(open_with(other.catalogue, options_.bucket), kPrecondition, "another catalogue");
  EXPECT_ERROR(open_with(options_.catalogue, other.bucket), kPrecondition, options_.bucket.url);
  Bucket(other.bucket).put("thesis.pdf", "pages");
  EXPECT_ERROR(open_with(other.catalogue, other.bucket), kPrecondition, "is not empty");
  a_.database().run("INSERT INTO kernwire_format VALUES (1000)");
  EXPECT_ERROR(open_with(options_.catalogue, options_.bucket), kPrecondition, "Upgrade Kernwire");
}

TEST_F(Pooled, KeepsItsCacheWithinItsSize) {
  constexpr int64_t kFile = 4096;
  const auto bucket = std::make_shared<Bucket>(options_.bucket);
  for (const char* key : {"t/1", "t/2", "t/3"}) bucket->put(key, std::string(kFile, key[2]));
  BucketStore store(bucket, folder_ / "cache", 2 * kFile);
  const auto cached = [&] {
    std::string names;
    for (const fs::path& path : list_directory(folder_ / "cache/t")) names += path.filename();
    return names;
  };
  for (const char* key : {"t/1", "t/2", "t/1", "t/3"}) store.open(key);
  EXPECT_EQ(cached(), "13");
  const LocalFile held = store.open("t/1");
  store.open("t/3");
  const LocalFile second = store.open("t/2");
  EXPECT_ERROR(store.open("t/3"), kExhausted, "--cache-size");
  EXPECT_EQ(cached(), "12");
  EXPECT_EQ(read_file(held.path), std::string(kFile, '1'));
}

TEST_F(Pooled, FetchesAgainWhatItsCacheHasLost) {
  Store::Intake intake = open(a_);
  send(a_, intake, 1, 2);
  seal(a_);
  for (const SegmentFile& file : a_.catalogue().segment_files({}))
    write_file_atomically(a_.segments().open(file.key).path, "damaged");
  expect_kernels(3);
  remove_quietly(folder_ / "b/cache");
  expect_kernels(3);
}

}  // namespace
}  // namespace kernwire::server

#include <fmt/format.h>

#include "common/os/host.h"
#include "server/query/log_reader.h"
#include "server/store/sqlite.h"
#include "tests/unit/server/store_fixture.h"

namespace kernwire::server {
namespace {

class JournalTest : public testing::Test {
 protected:
  JournalTest() { reopen(); }

  void reopen(uint64_t sealed_sequence = 0) {
    journal_.emplace(folder_ / "journal", SourceRecord{.header = source_header("session1"),
                                                       .sealed_sequence = sealed_sequence});
  }

  // Whatever the journal believes, these are the batches on the disk.
  std::vector<uint64_t> on_disk() const {
    std::vector<uint64_t> sequences;
    for (const fs::path& path : list_directory(folder_ / "journal")) {
      if (path.extension() != ".kernwire") continue;
      RecordLogReader reader(path);
      while (const auto batch = reader.next_batch()) sequences.push_back(batch->sequence());
    }
    return sequences;
  }

  const v1::Batch batch_ = kernel_batch("k", 2);
  TemporaryFolder folder_;
  std::optional<Journal> journal_;
};

TEST_F(JournalTest, PassesOverRepeats) {
  journal_->append(numbered(1, {batch_, batch_}));
  journal_->append(numbered(1, {batch_}));
  journal_->append(numbered(2, {batch_, batch_}));
  EXPECT_EQ(journal_->received(), 3);
  EXPECT_EQ(journal_->files().at(0).kernels, 6);
  EXPECT_THAT(on_disk(), ElementsAre(1, 2, 3));
}

TEST_F(JournalTest, ARefusalTakesNothing) {
  Batches spoilt = numbered(1, {batch_, batch_, batch_});
  spoilt[2].set_zstd("garbage");
  EXPECT_ERROR(journal_->append(spoilt), kInvalid, "batch 3 was refused");
  EXPECT_EQ(journal_->received(), 0);
  EXPECT_THAT(on_disk(), IsEmpty());

  journal_->append(numbered(1, {batch_}));
  EXPECT_ERROR(journal_->append(spoilt), kInvalid, "batch 3 was refused");
  EXPECT_EQ(journal_->received(), 1);
  EXPECT_THAT(on_disk(), ElementsAre(1));

  journal_->append(numbered(2, {batch_, batch_}));
  EXPECT_THAT(on_disk(), ElementsAre(1, 2, 3));
}

TEST_F(JournalTest, TakesRepeatsButNothingNewAfterTheEnd) {
  journal_->append(numbered(1, {with_end(batch_, 3)}));
  reopen();
  EXPECT_EQ(journal_->end()->exit_code(), 3);
  journal_->append(numbered(1, {with_end(batch_, 3)}));
  EXPECT_ERROR(journal_->append(numbered(2, {batch_})), kInvalid, "its source has ended");
  EXPECT_THAT(on_disk(), ElementsAre(1));
}

TEST_F(JournalTest, AsksAgainForABatchThatWasCutShort) {
  journal_->append(numbered(1, {batch_, batch_}));
  const Journal::File file = journal_->files().at(0);
  fs::resize_file(file.path, file.bytes - 1);
  reopen();
  EXPECT_EQ(journal_->received(), 1);
  journal_->append(numbered(2, {batch_, batch_}));
  reopen();
  EXPECT_EQ(journal_->received(), 3);
  EXPECT_THAT(on_disk(), ElementsAre(1, 2, 3));
}

TEST_F(JournalTest, RecoversFromAFileCutAnywhereInItsFirstBatch) {
  for (const uint64_t size : {0, 5, 12, 20, 100}) {
    journal_->append(numbered(1, {batch_}));
    fs::resize_file(journal_->files().at(0).path, size);
    reopen();
    EXPECT_EQ(journal_->received(), 0) << size;
    EXPECT_THAT(journal_->files(), IsEmpty());
  }
}

TEST_F(JournalTest, DropsAFileThatWasSealedBeforeACrash) {
  journal_->append(numbered(1, {batch_, batch_}));
  reopen(2);
  EXPECT_EQ(journal_->received(), 2);
  EXPECT_THAT(on_disk(), IsEmpty());
}

TEST_F(JournalTest, OffersAFullFileForSealingAndBeginsAnother) {
  v1::Batch large = batch_from("threads { process: 1 }");
  large.mutable_marks()->mutable_time_delta()->Resize(1'000'000, 1);
  large.mutable_marks()->mutable_thread()->Resize(1'000'000, 0);
  journal_->append(numbered(1, {batch_}));
  EXPECT_FALSE(journal_->file_to_seal(true));
  journal_->append(numbered(2, {large, batch_}));
  ASSERT_EQ(journal_->files().size(), 2);
  EXPECT_EQ(journal_->file_to_seal(false)->last_sequence, 2);
  journal_->forget_oldest_file();
  EXPECT_FALSE(journal_->file_to_seal(true));
  EXPECT_EQ(journal_->received(), 3);
}

v1::Batch one_of_everything() {
  BatchBuilder builder;
  const Name saxpy("_Z5saxpyifPfS_"), up("HtoD"), pinned("pinned"), device("device");
  const Name stream("stream"), call("cuInit"), step("st\xffp"), domain("app"), nvtx("nvtx");
  const Name allocate("allocate");
  builder.add_kernel({{kOrigin - 5, 10}, {1, 0, 2, 7}, 100, 3, 4}, saxpy,
                     {{1, 2, 3}, {4, 5, 6}, 32, 0, 1024, 2048, 8});
  builder.add_kernel({{kNull, kUnfinished}, {1}}, saxpy, {});
  builder.add_memcpy({{kOrigin + 1, 0}, {1, 0, 2, 7}, 101}, {&up, 1L << 40, &pinned, &device});
  builder.add_memset({{kOrigin + 2, 3}, {1, 0, 2, 7}, 102}, 64);
  builder.add_sync({{kOrigin + 3, 4}, {1, 0, 2, 7}, 103}, &stream, 9);
  builder.add_api_call({kOrigin - 1, 5}, {1, 42}, &call, 100, 0);
  builder.add_range({kOrigin + 5, 6}, {1, 42}, &step, &domain, &nvtx, 0);
  builder.add_mark(kOrigin + 6, {1, 42}, &step, nullptr);
  builder.add_allocation(kOrigin + 7, {1, 0, 2}, {&allocate, 4096, 256, &device, 104});
  v1::Batch batch = builder.take();
  batch.MergeFrom(batch_from(fmt::format(
      "processes {{ process: 1 pid: 10 rank: 3 command: 'app' start_ns: {0} end_ns: {1} }}"
      "windows {{ process: 1 start_ns: {0} end_ns: {1} }}"
      "labels {{ process: 1 kind: 'thread' id: 42 name: 'main' }}"
      "labels {{ process: 1 kind: 'stream' id: 7 name: 'copy' }}"
      "clock_samples {{ realtime_ns: 8 monotonic_ns: 9 collector_offset_ns: -1 }}",
      kOrigin + 10, kOrigin + 30)));
  return batch;
}

class StoreTest : public StoreFixture {
 protected:
  void expect_one_of_everything() {
    std::vector<internal::Statement> statements;
    for (const char* table : {"sessions", "kernels ORDER BY unfinished", "memcpys", "memsets",
                              "syncs", "api_calls", "ranges", "marks", "allocations", "processes",
                              "windows", "threads", "streams", "clock_samples"}) {
      statements.emplace_back().set_sql(fmt::format("SELECT * EXCLUDE (session) FROM {}", table));
    }
    const std::string saxpy = "saxpy(int, float, float*, float*)|saxpy|_Z5saxpyifPfS_|";
    EXPECT_EQ(
        run(statements).rows,
        (Rows{
            "train|ada|NULL|finished|./app|2023-11-14 22:13:20|1000000000|0|{}|NULL",
            "1|node1|3|0|2|7|100|3|4|-5|10|" + saxpy +
                "1|2|3|4|5|6|32|0|1024|2048|NULL|8|false|1024|NULL|false",
            "1|node1|3|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|" + saxpy +
                "NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|true|NULL|NULL|false",
            "1|node1|3|0|2|7|101|NULL|NULL|1|0|HtoD|1099511627776|pinned|device|false",
            "1|node1|3|0|2|7|102|NULL|NULL|2|3|64|NULL|false",
            "1|node1|3|0|2|7|103|NULL|NULL|3|4|stream|9|false|NULL|NULL",
            "1|42|cuInit|-1|5|100|0|false|NULL|NULL", "1|42|nvtx|app|st\uFFFDp|5|6|0|false",
            "1|42|NULL|st\uFFFDp|6", "1|0|7|allocate|4096|256|device|NULL|104",
            "1|node1|10|3|app|NULL|0|10|20|NULL|NULL|NULL|NULL", "1|10|20", "1|42|main", "1|7|copy",
            "node1|8|9|-1|NULL"}));
  }

  size_t files_under(const std::string& folder) const {
    if (!fs::exists(data_ / folder)) return 0;
    return std::ranges::count_if(fs::recursive_directory_iterator(data_ / folder),
                                 [](const auto& entry) { return entry.is_regular_file(); });
  }
};

TEST_F(StoreTest, GivesTheSameRowsFromTheJournalAndFromParquet) {
  add({with_end(one_of_everything())});
  expect_one_of_everything();
  open(data_);
  expect_one_of_everything();
  seal();
  EXPECT_EQ(files_under("journal"), 0);
  expect_one_of_everything();
  open(data_);
  expect_one_of_everything();
  EXPECT_EQ(store_->session(kSession)->sources.at(0).kernels, 2);
}

TEST_F(StoreTest, WorksInAFolderOfAnyName) {
  // As a pattern, the last name matches the one before it.
  for (const std::string name :
       {"it's a \"folder\"", "host=x {a,b} é%20", "back\\slash", "a1 b c", "a[1] * ?"}) {
    open(folder_ / name);
    add({with_end(kernel_batch(name))});
    seal();
    EXPECT_THAT(rows("SELECT host, name FROM kernels"), ElementsAre("node1|" + name));
  }
}

TEST_F(StoreTest, ReadsSegmentsAndJournalsTogether) {
  add({with_end(kernel_batch("a", 3000))});
  add({kernel_batch("b"), with_end(kernel_batch("a"))}, kSession, "node2");
  add({with_end(kernel_batch("c"))}, "session2");
  seal();
  add({kernel_batch("d"), kernel_batch("a", 2)}, kSession, "node3");
  EXPECT_THAT(rows("SELECT host, process, name, count(*) FROM kernels GROUP BY ALL ORDER BY ALL"),
              ElementsAre("node1|1|a|3000", "node2|1000001|a|1", "node2|1000001|b|1",
                          "node3|2000001|a|2", "node3|2000001|d|1"));
  EXPECT_THAT(query("SELECT session, count(*) FROM kernels GROUP BY ALL ORDER BY ALL",
                    {kSession, "session2"})
                  .rows,
              ElementsAre("session1|3005", "session2|1"));
  EXPECT_THAT(query("SELECT count(*) FROM kernels", {}).rows, ElementsAre("0"));
}

TEST_F(StoreTest, IgnoresARepeatOfWhatIsSealed) {
  const v1::SourceHeader header = source_header(kSession);
  const Batches batches = numbered(1, {kernel_batch("k"), with_end(kernel_batch("k"))});
  for (int attempt = 0; attempt < 2; ++attempt) {
    open(data_);
    Store::Intake intake = open_source(header);
    EXPECT_EQ(store_->append(intake, batches), 2);
    seal();
  }
  EXPECT_THAT(rows("SELECT count(*) FROM kernels"), ElementsAre("2"));

  open(data_);
  Store::Intake intake = open_source(header);
  EXPECT_ERROR(store_->append(intake, numbered(3, {kernel_batch("k")})), kInvalid,
               "its source has ended");
}

TEST_F(StoreTest, SaysWhichBatchesAreMissing) {
  Store::Intake intake = open_source(source_header(kSession));
  store_->append(intake, numbered(1, {kernel_batch("k")}));
  store_->append(intake, numbered(5, {with_end(kernel_batch("k"))}));
  seal();
  EXPECT_THAT(rows("SELECT code, message FROM notes"),
              ElementsAre(HasSubstr("upload_incomplete|Batches 2 to 4 ")));
}

TEST_F(StoreTest, KeepsOutputInOrderAcrossSealing) {
  Store::Intake intake = open_source(source_header(kSession));
  LogReader reader(*store_, {});
  std::string text;
  const auto read_new = [&] {
    reader.read_new(store_->snapshot({kSession}), [&](const v1::LogsReply& reply) {
      for (const v1::Output& output : reply.output()) text += output.data();
    });
    return text;
  };
  store_->append(intake, numbered(1, {batch_from("output { data: 'one ' }"), kernel_batch("k")}));
  EXPECT_EQ(read_new(), "one ");
  store_->append(intake, numbered(3, {batch_from("output { data: 'two ' }")}));
  EXPECT_EQ(read_new(), "one two ");
  store_->append(intake, numbered(4, {with_end(batch_from("output { data: 'three' }"))}));
  seal();
  EXPECT_EQ(read_new(), "one two three");
  EXPECT_EQ(read_new(), "one two three");
}

TEST_F(StoreTest, KeepsASnapshotsFilesUntilItHasGone) {
  add({with_end(kernel_batch("k"))});
  std::optional<Snapshot> before_sealing = store_->snapshot({kSession});
  seal();
  std::optional<Snapshot> before_removal = store_->snapshot({kSession});
  store_->remove_session(kSession);
  EXPECT_FALSE(store_->session(kSession));
  EXPECT_EQ(files_under("journal"), 1);
  EXPECT_EQ(files_under("segments"), 3);
  before_sealing.reset();
  EXPECT_EQ(files_under("journal"), 0);
  EXPECT_EQ(files_under("segments"), 3);
  before_removal.reset();
  EXPECT_EQ(files_under("segments"), 0);
}

TEST_F(StoreTest, ASnapshotKeepsOnlyItsOwnSessionsFilesAndABackupKeepsAll) {
  add({with_end(kernel_batch("k"))}, "session2");
  seal();
  const Snapshot stalled = store_->snapshot({"session2"});
  add({with_end(kernel_batch("k"))});
  seal();
  EXPECT_EQ(files_under("journal"), 0);
  std::optional<Upkeep::FileList> backup = store_->freeze(folder_ / "copy");
  store_->remove_session(kSession);
  store_->remove_session("session2");
  EXPECT_EQ(files_under("segments"), 6);
  backup.reset();
  EXPECT_EQ(files_under("segments"), 3);
}

TEST_F(StoreTest, OnlyAnImportBringsARemovedSessionBack) {
  const v1::SourceHeader header = source_header(kSession);
  Store::Intake intake = open_source(header);
  store_->append(intake, numbered(1, {kernel_batch("k")}));
  store_->remove_session(kSession);
  EXPECT_ERROR(store_->append(intake, numbered(2, {kernel_batch("k")})), kNotFound, "removed");
  EXPECT_ERROR(open_source(header), kNotFound, "removed");
  intake = open_source(header, true);
  EXPECT_EQ(store_->append(intake, numbered(1, {kernel_batch("again")})), 1);
  EXPECT_THAT(rows("SELECT name FROM kernels"), ElementsAre("again"));
}

TEST_F(StoreTest, DeletesWhatACrashLeftUnlisted) {
  add({with_end(kernel_batch("k"))});
  seal();
  for (const char* path : {"segments/kernels/session=session1/99.parquet",
                           "scratch/99/kernels.parquet", "journal/unknown/1.kernwire"}) {
    make_directories((data_ / path).parent_path());
    write_file_atomically(data_ / path, "half");
  }
  open(data_);
  EXPECT_EQ(files_under("segments"), 3);
  EXPECT_EQ(files_under("scratch") + files_under("journal"), 0);
}

TEST_F(StoreTest, DeletesNothingWhenTheCatalogueIsMissing) {
  add({kernel_batch("k")});
  store_.reset();
  fs::remove(data_ / "catalogue.sqlite");
  EXPECT_ERROR(open(data_), kPrecondition, "Restore it from a backup");
  EXPECT_EQ(files_under("journal"), 1);
}

TEST_F(StoreTest, RefusesANewerCatalogue) {
  store_.reset();
  open_sqlite(data_ / "catalogue.sqlite")->script("PRAGMA user_version = 1000");
  EXPECT_ERROR(open(data_), kPrecondition, "format version 1000");
}

TEST_F(StoreTest, RespectsAnotherHostsLeaseUntilItIsStale) {
  store_.reset();
  EXPECT_FALSE(fs::exists(data_ / "holder"));
  write_file_atomically(data_ / "holder", "node9 another-boot\n");
  EXPECT_ERROR(open(data_), kExists, "on node9");
  fs::last_write_time(data_ / "holder",
                      fs::last_write_time(data_ / "holder") - std::chrono::seconds(70));
  open(data_);
  EXPECT_THAT(*read_file(data_ / "holder"), HasSubstr(boot_id()));
}

TEST_F(StoreTest, LeavesOutAndNamesASegmentThatChanged) {
  add({with_end(kernel_batch("first"))});
  add({with_end(kernel_batch("second"))});
  seal();
  const fs::path path = list_directory(data_ / "segments/kernels/session=session1").front();
  std::string bytes = *read_file(path);
  bytes[40] ^= 4;
  write_file_atomically(path, bytes);
  EXPECT_THAT(rows("SELECT count(*) FROM kernels"), ElementsAre("1"));
  EXPECT_THAT(rows("SELECT code, message FROM notes"),
              ElementsAre(AllOf(HasSubstr("store_damaged"), HasSubstr(path.filename()))));
}

TEST_F(StoreTest, NamesAnEndThatTheDiskLostAndTakesItAgain) {
  const v1::SourceHeader header = source_header(kSession);
  const Batches batches = numbered(1, {with_end(kernel_batch("k"))});
  Store::Intake intake = open_source(header);
  store_->append(intake, batches);
  fs::resize_file(intake.journal->files().at(0).path, 20);
  open(data_);
  EXPECT_THAT(rows("SELECT code FROM notes"), ElementsAre("store_damaged"));
  intake = open_source(header);
  store_->append(intake, batches);
  EXPECT_THAT(rows("SELECT count(*), (SELECT count(*) FROM notes) FROM kernels"),
              ElementsAre("1|0"));
}

TEST_F(StoreTest, WithdrawsALaunchThatACrashLeftHalfTakenUp) {
  const v1::SourceHeader header = source_header(kSession);
  store_->add_launch({.id = kSession},
                     {{.id = header.source(), .launch = header.source()},
                      {.id = source_header(kSession).source(), .launch = header.source()}});
  open_source(header);
  open(data_);
  EXPECT_FALSE(store_->session(kSession));
  EXPECT_ERROR(open_source(header), kNotFound, "removed");
}

TEST_F(StoreTest, RefusesASecondCollector) {
  EXPECT_ERROR(const EmbeddedStore second(data_), kExists, fmt::format("pid {}", getpid()));
}

}  // namespace
}  // namespace kernwire::server

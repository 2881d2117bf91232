#include <fmt/format.h>

#include "server/base/nearly_sorted.h"
#include "server/sealing/sealer.h"
#include "server/store/index_file.h"
#include "tests/unit/property.h"
#include "tests/unit/server/store_fixture.h"

namespace kernwire::server {
namespace {

TEST(NearlySorted, GivesWhatAStableSortDoes) {
  EXPECT_TRUE(holds(200, [](const std::vector<uint8_t>& keys, uint8_t slope) {
    std::vector<std::pair<size_t, size_t>> items;
    items.reserve(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) items.emplace_back(keys[i] % 16 + i * (slope % 4), i);
    auto wanted = items;
    std::ranges::sort(wanted);
    sort_nearly_sorted(items, [](const auto& a, const auto& b) { return a.first < b.first; });
    RC_ASSERT(items == wanted);
  }));
}

v1::Batch marks(int count) {
  v1::Batch batch = batch_from("threads { process: 1 }");
  batch.mutable_marks()->mutable_time_delta()->Resize(count, 1);
  batch.mutable_marks()->set_time_delta(0, kOrigin);
  batch.mutable_marks()->mutable_thread()->Resize(count, 0);
  return batch;
}

class Sealing : public StoreFixture {
 protected:
  std::vector<int64_t> unsealed_records() {
    std::vector<int64_t> records;
    for (const auto& [source, files] : store_->snapshot({kSession}).journals) {
      for (const Journal::File& file : files) records.push_back(file.records);
    }
    return records;
  }

  // The first batch gets a file of its own.
  Store::Intake add_in_files(const std::vector<v1::Batch>& batches) {
    Store::Intake intake = open_source(source_header(kSession));
    for (uint64_t i = 0; i < batches.size(); ++i) {
      store_->append(intake, numbered(i + 1, {batches[i]}));
      if (i == 0) intake.journal->file_to_seal(true, 0);
    }
    return intake;
  }
};

TEST_F(Sealing, OrdersRowsByProcessAndThenByTime) {
  const Name name("k");
  std::vector<v1::Batch> batches;
  BatchBuilder builder;
  builder.add_kernel({{kNull, kUnfinished}, {1, 0, 1, 7}}, name, {});
  builder.add_kernel(work(30, 1, {2, 0, 1, 7}), name, {});
  builder.add_kernel(work(20, 2), name, {});
  batches.push_back(builder.take());
  builder.add_kernel(work(10, 3, {2, 1, 1, 8}), name, {});
  batches.push_back(builder.take());
  builder.add_kernel(work(-5, 4), name, {});
  builder.add_kernel(work(20, 4), name, {});
  batches.push_back(with_end(builder.take()));
  add(batches);
  seal();
  EXPECT_THAT(rows("SELECT process, start_ns, duration_ns, unfinished, stream FROM stored.kernels"),
              ElementsAre("1|-5|4|false|7", "1|20|2|false|7", "1|20|4|false|7",
                          "1|NULL|NULL|true|7", "2|10|3|false|8", "2|30|1|false|7"));
}

TEST_F(Sealing, SealsAnEndedSourcesFilesTogetherAndPublishesThemInOrder) {
  add_in_files({kernel_batch("a", 2), with_end(kernel_batch("b", 3))});
  add({with_end(kernel_batch("c", 4))});
  ASSERT_THAT(unsealed_records(), ElementsAre(2, 3, 4));
  std::vector<std::vector<int64_t>> left;
  {
    const Sealer sealer(*store_, 0,
                        [&](const std::string&) { left.push_back(unsealed_records()); });
  }
  EXPECT_THAT(left, testing::SizeIs(3));
  EXPECT_THAT(left, testing::Contains(testing::AnyOf(ElementsAre(3, 4), ElementsAre(3))));
  EXPECT_THAT(rows("SELECT name, count(*) FROM kernels GROUP BY 1 ORDER BY 1"),
              ElementsAre("a|2", "b|3", "c|4"));
  EXPECT_THAT(rows("FROM missing_batches"), IsEmpty());
  // Also from an engine's second job.
  EXPECT_THAT(list_directory(timeline::index_folder(data_)), testing::SizeIs(3));
}

TEST_F(Sealing, PublishesNothingPastAFileThatFails) {
  for (const size_t lost : {0, 1}) {
    open(folder_ / fmt::format("lost-{}", lost));
    const Store::Intake intake = add_in_files({kernel_batch("a"), with_end(kernel_batch("b"))});
    fs::remove(intake.journal->files().at(lost).path);
    {
      const Sealer sealer(*store_);
    }
    EXPECT_EQ(intake.journal->sealed(), lost);
    EXPECT_THAT(list_directory(store_->scratch_directory()), IsEmpty());
  }
}

TEST_F(Sealing, SealsTheLargestFileOfASessionThatHasTooMuchUnsealed) {
  for (const int records : {700'000, 800'000, 600'000}) add({marks(records)});
  add({marks(900'000)}, "session2");
  {
    const Sealer sealer(*store_);
  }
  EXPECT_THAT(unsealed_records(), ElementsAre(700'000, 600'000));
  EXPECT_THAT(store_->snapshot({"session2"}).segment_files, IsEmpty());
}

TEST_F(Sealing, ALongRunsLastFileIsDueAsSoonAsItEnds) {
  Store::Intake intake = open_source(source_header(kSession));
  store_->append(intake, numbered(1, {marks(200'000)}));
  EXPECT_FALSE(intake.journal->file_to_seal(false));
  store_->append(intake, numbered(2, {with_end({})}));
  EXPECT_TRUE(intake.journal->file_to_seal(false));
}

}  // namespace
}  // namespace kernwire::server

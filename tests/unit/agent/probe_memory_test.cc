// The agent's reading of shared memory, with the test in the place of a probe.

#include <sys/mman.h>

#include <random>

#include "agent/capture/traced_process.h"
#include "common/os/clock.h"
#include "tests/unit/agent/outbox_fixture.h"

namespace kernwire::agent {
namespace {

using namespace probe;
using testing::Pair;

constexpr uint32_t kChunks = 16;

template <typename Record>
std::string bytes_of(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

std::string definition(NameId id, std::string text) {
  const NameRecord record{.id = id, .length = static_cast<uint32_t>(text.size())};
  text.resize(padded(text.size()));
  return bytes_of(record) + text;
}

std::string nvtx(Kind kind, int64_t time, NameId name = 1) {
  return bytes_of(NvtxRecord{static_cast<uint8_t>(kind), 1, name, 0, time});
}

class SharedMemory : public OutboxFixture {
 protected:
  SharedMemory() { start_process(false); }

  void start_process(bool has_capture_ranges) {
    observed_ = {.process = 1};
    process_.emplace(std::make_unique<ProbeMemory>(kChunks * kChunkBytes, v1::RunSpec(), true),
                     outbox_, observed_, Windows(outbox_, 1, 0, true, has_capture_ranges),
                     [](const std::string&, int64_t ordinal) { return ordinal; });
    region_ = {reinterpret_cast<char*>(&process_->memory().header()), kChunks};
    region_.header().chunks_touched = kChunks;
  }

  void publish(uint32_t index, uint32_t writer, uint32_t sequence, ChunkState state,
               const std::string& records) const {
    records.copy(region_.data(index), kChunkBytes);
    ChunkHeader& chunk = region_.chunk(index);
    chunk.writer = writer;
    chunk.sequence = sequence;
    chunk.thread = 40 + writer;
    chunk.committed = records.size();
    chunk.state = state;
  }

  std::vector<std::string> marks() {
    process_->drain();
    return rows("marks", {"thread", "time_ns", "name"});
  }

  ProcessEvidence observed_;
  std::optional<TracedProcess> process_;
  Region region_;
};

TEST_F(SharedMemory, ReadsAGrowingChunkOnceAndFreesItWhenFull) {
  const std::string first = definition(1, "a") + nvtx(Kind::kMark, 1);
  publish(0, 1, 0, kWriting, first);
  EXPECT_THAT(marks(), ElementsAre("41|1|a"));
  EXPECT_EQ(region_.chunk(0).state, kWriting);
  publish(0, 1, 0, kFull, first + nvtx(Kind::kMark, 2));
  EXPECT_THAT(marks(), ElementsAre("41|1|a", "41|2|a"));
  EXPECT_EQ(region_.chunk(0).state, kFree);
}

TEST_F(SharedMemory, ReadsEachWriterInOrderAndWithItsOwnNames) {
  publish(0, 1, 1, kWriting, nvtx(Kind::kMark, 2) + definition(1, "anew") + nvtx(Kind::kMark, 3));
  publish(1, 2, 0, kWriting, definition(1, "other") + nvtx(Kind::kMark, 9));
  EXPECT_THAT(marks(), ElementsAre("42|9|other"));
  publish(2, 1, 0, kFull, definition(1, "a") + nvtx(Kind::kMark, 1));
  EXPECT_THAT(marks(), ElementsAre("42|9|other", "41|1|a", "41|2|a", "41|3|anew"));
}

TEST_F(SharedMemory, FinishingReadsTheWholeBacklog) {
  for (uint32_t i = 0; i < kChunks; ++i) publish(i, 1, i, kFull, nvtx(Kind::kMark, i));
  EXPECT_TRUE(process_->drain());
  process_->finish(100);
  EXPECT_EQ(rows("marks", {"time_ns"}).size(), kChunks);
}

TEST_F(SharedMemory, ABacklogIsReadInOrderWhereverItsChunksLie) {
  for (uint32_t i = 0; i + 1 < kChunks; ++i)
    publish(kChunks - 1 - i, 1, i, kFull, definition(1, "a") + nvtx(Kind::kMark, i));
  publish(0, 2, 0, kFull, definition(1, "b") + nvtx(Kind::kMark, 99));
  EXPECT_TRUE(process_->drain());
  EXPECT_EQ(region_.chunk(0).state, kFree) << "one writer's backlog holds up no other";
  process_->finish(100);
  std::vector<std::string> times = rows("marks", {"time_ns"});
  EXPECT_EQ(std::erase(times, "99"), 1);
  ASSERT_EQ(times.size(), kChunks - 1);
  for (size_t i = 0; i < times.size(); ++i) EXPECT_EQ(times[i], std::to_string(i));
}

TEST_F(SharedMemory, AThreadsEndClosesItsRanges) {
  publish(0, 1, 0, kLast, definition(1, "open") + nvtx(Kind::kPush, 1));
  process_->drain();
  EXPECT_THAT(rows("ranges", {"name", "duration_ns"}), ElementsAre("open|unfinished"));
}

TEST_F(SharedMemory, TakesOverTheProbesLossCounts) {
  for (const uint64_t total : {5, 5, 12, 3}) {
    region_.header().lost[kBufferFull] = total;
    process_->drain();
  }
  EXPECT_THAT(losses(), ElementsAre(Pair("buffer_full", 12)));
  EXPECT_TRUE(observed_.lost_records);
}

TEST_F(SharedMemory, AStrayWriteCostsTheRestOfItsChunkAndIsCounted) {
  publish(
      0, 1, 0, kFull,
      definition(1, "a") + nvtx(Kind::kMark, 1) + std::string(16, '\xee') + nvtx(Kind::kMark, 3));
  publish(1, 1, 1, kFull, nvtx(Kind::kMark, 4));
  EXPECT_THAT(marks(), ElementsAre("41|1|a", "41|4|a"));
  EXPECT_THAT(losses(), ElementsAre(Pair("corrupt", 2)));
  EXPECT_TRUE(observed_.lost_records);
}

TEST_F(SharedMemory, AStackThatRefersToNothingIsCorrupt) {
  const Inspector inspector("no-helper", {}, std::nullopt);
  SymbolFinder finder(inspector);
  process_->name_stacks_with(finder);
  const auto stack = [](FrameId frame, StackId forward) {
    return bytes_of(StackRecord{.depth = 1, .forward = forward}) + bytes_of(uint64_t{frame});
  };
  publish(0, 0, 0, kFull,
          definition(1, "f") + bytes_of(FrameRecord{.is_python = 1, .name = 1, .path = 1}) +
              stack(1, kNoStack));
  publish(1, 0, 1, kFull, stack(2, kNoStack));
  publish(2, 0, 2, kFull, stack(1, 2));
  publish(3, 0, 3, kFull, bytes_of(StackRecord{.depth = 9}));
  publish(4, 0, 4, kFull, bytes_of(FrameRecord{.name = 1, .path = 7}));
  process_->drain();
  EXPECT_THAT(losses(), ElementsAre(Pair("corrupt", 4)));
  EXPECT_EQ(shipped().at(0).stacks_size(), 1);
}

TEST_F(SharedMemory, CannotBeShrunkAndKnowsWhileItIsMapped) {
  const ProbeMemory& memory = process_->memory();
  UniqueFd fd = memory.open_for_probe();
  EXPECT_NE(ftruncate(fd.get(), 0), 0);
  void* mapping = mmap(nullptr, memory.size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd.get(), 0);
  ASSERT_NE(mapping, MAP_FAILED);
  fd.reset();
  EXPECT_TRUE(memory.probe_has_it_mapped());
  munmap(mapping, memory.size());
  EXPECT_FALSE(memory.probe_has_it_mapped());
}

// Well-framed, so that the values inside reach the decoders.
std::string garbage_records(std::mt19937_64& random) {
  constexpr std::array<size_t, 18> kSizes = {
      sizeof(KernelRecord),   sizeof(MemcpyRecord),     sizeof(MemsetRecord),  sizeof(SyncRecord),
      sizeof(ApiCallRecord),  sizeof(AllocationRecord), sizeof(NvtxRecord),    sizeof(NvtxRecord),
      sizeof(NvtxSpanRecord), sizeof(NvtxSpanRecord),   sizeof(NvtxRecord),    sizeof(LabelRecord),
      sizeof(DeviceRecord),   sizeof(ContextRecord),    sizeof(CaptureRecord), sizeof(StatusRecord),
      sizeof(NvtxRecord),     sizeof(WholeRangeRecord)};
  const uint64_t now = realtime_ns();
  std::string records = definition(1, "\xff_v1234") + definition(2, "_Z");
  for (int count = 0; count < 40; ++count) {
    const size_t kind = random() % kSizes.size();
    std::string record;
    while (record.size() < kSizes.at(kind)) {
      const std::array<uint64_t, 8> words = {0,
                                             0x1'0001'0100,
                                             now,
                                             now + random() % 99,
                                             random() >> 2,
                                             random() & 0x3'0003'0f00,
                                             random(),
                                             UINT64_MAX};
      record += bytes_of(words.at(random() % words.size()));
    }
    record[0] = static_cast<char>(static_cast<size_t>(Kind::kKernel) + kind);
    records += record;
  }
  return records;
}

TEST_F(SharedMemory, WhateverIsThereGivesBatchesThatTheCollectorAccepts) {
  std::mt19937_64 random(7117);  // NOLINT(bugprone-random-generator-seed)
  const size_t header_bytes = sizeof(Header) + kChunks * sizeof(ChunkHeader);
  for (int round = 0; round < 100; ++round) {
    start_process(round % 2 == 1);
    for (uint32_t i = 0; i < kChunks; ++i) {
      publish(i, i / 2, i % 2, static_cast<ChunkState>(kWriting + random() % 3),
              garbage_records(random));
    }
    for (int turn = 0; turn < 3; ++turn) {
      for (int flips = 0; flips < 60; ++flips) {
        region_.base[offsetof(Header, recording) +
                     random() % (header_bytes - offsetof(Header, recording))] =
            static_cast<char>(random());
      }
      process_->drain();
    }
    process_->finish(1);
  }
  EXPECT_GT(rows("kernels", {"shape"}).size(), 100);
  EXPECT_GT(losses()["corrupt"], 0);
}

}  // namespace
}  // namespace kernwire::agent

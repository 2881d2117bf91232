#include "agent/capture/probe_memory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include <algorithm>
#include <tuple>

#include "agent/host/run_clock.h"
#include "common/os/error.h"

namespace kernwire::agent {
namespace {

using namespace probe;

constexpr uint32_t kChunksPerTurn = 8;
constexpr uint32_t kChunksKeptResident = 128;

}  // namespace

ProbeMemory::ProbeMemory(size_t bytes, const v1::RunSpec& run, bool recording)
    : memfd_(memfd_create("kernwire", MFD_CLOEXEC | MFD_ALLOW_SEALING)), copy_(kChunkBytes) {
  region_.chunk_count = bytes / kChunkBytes;
  // Sealed, so that the program can't shrink it and crash us.
  if (!memfd_ || ftruncate(memfd_.get(), static_cast<off_t>(size())) != 0 ||
      fcntl(memfd_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    throw_errno("cannot create shared memory");
  }
  void* base = mmap(nullptr, size(), PROT_READ | PROT_WRITE, MAP_SHARED, memfd_.get(), 0);
  if (base == MAP_FAILED) throw_errno("cannot map shared memory");
  region_.base = static_cast<char*>(base);
  resident_.resize(region_.chunk_count);

  Header& shared = header();
  shared.version = kLayoutVersion;
  shared.chunk_count = region_.chunk_count;
  shared.free_chunks = static_cast<int32_t>(region_.chunk_count);
  shared.recording = recording ? 1 : 0;
  shared.trace_level = run.trace() == v1::TRACE_KERNELS ? kKernelsOnly
                       : run.trace() == v1::TRACE_ALL   ? kEveryCall
                                                        : kStandardTrace;
  static const bool kClockIsTsc =
      read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource") == "tsc\n";
  shared.clock_is_tsc = kClockIsTsc ? 1 : 0;
  shared.system_clock_lead = system_clock_lead();
  shared.capture_profiler_api = run.capture_profiler_api() ? 1 : 0;
  shared.records_stacks = run.stacks() ? 1 : 0;
  std::string names;
  for (const std::string& name : run.capture_nvtx()) names += name + '\0';
  names.copy(shared.capture_nvtx.data(), shared.capture_nvtx.size() - 2);
}

ProbeMemory::~ProbeMemory() {
  munmap(region_.base, size());
}

// A lock belongs to an open file, and a mapping keeps its file open. So the lock on this second
// opening lasts exactly as long as the probe's mapping.
UniqueFd ProbeMemory::open_for_probe() const {
  const std::string path = "/proc/self/fd/" + std::to_string(memfd_.get());
  UniqueFd fd(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!fd) return UniqueFd(fcntl(memfd_.get(), F_DUPFD_CLOEXEC, 0));
  flock(fd.get(), LOCK_EX | LOCK_NB);
  return fd;
}

bool ProbeMemory::probe_has_it_mapped() const {
  return flock(memfd_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

// Returns only the chunks that this turn and the next can read. Sorting a whole backlog at each
// turn would slow the agent just when it is behind.
std::vector<ProbeMemory::Found> ProbeMemory::find_chunks(bool of_control) const {
  std::vector<Found> found;
  uint32_t known_writer = kControlWriter;
  uint32_t its_next = 0;
  const uint32_t touched = std::min(header().chunks_touched.load(), region_.chunk_count);
  for (uint32_t index = 0; index < touched; ++index) {
    const ChunkHeader& chunk = region_.chunk(index);
    // The state comes first: once it says full, the length is final.
    const uint32_t state = chunk.state.load(std::memory_order_acquire);
    if (state < kWriting || state > kLast) continue;
    const uint32_t writer = chunk.writer;
    const uint32_t sequence = chunk.sequence;
    if ((writer == kControlWriter) != of_control) continue;
    if (writer != known_writer) {
      const auto cursor = cursors_.find(writer);
      known_writer = writer;
      its_next = cursor == cursors_.end() ? 0 : cursor->second.sequence;
    }
    if (!of_control && sequence - its_next > kChunksPerTurn) continue;
    found.push_back(
        {index, writer, sequence, state, std::min<uint32_t>(chunk.committed, kChunkBytes)});
  }
  std::ranges::sort(found, {}, [](const Found& f) { return std::tie(f.writer, f.sequence); });
  return found;
}

bool ProbeMemory::drain(const std::function<void(const Piece&)>& consume) {
  const std::vector<Found> others = find_chunks(false);
  // Looked up second, so that it holds all that was written before the others' records.
  const std::vector<Found> control = find_chunks(true);
  const bool more_control = read_chunks(control, consume);
  return read_chunks(others, consume) || more_control;
}

bool ProbeMemory::read_chunks(const std::vector<Found>& chunks,
                              const std::function<void(const Piece&)>& consume) {
  bool more = false;
  uint32_t turn = 0;
  for (size_t i = 0; i < chunks.size(); ++i) {
    const Found& chunk = chunks[i];
    turn = i > 0 && chunks[i - 1].writer == chunk.writer ? turn + 1 : 0;
    // A writer always holds a chunk, so more writers than chunks means that the memory is corrupt.
    if (cursors_.size() > region_.chunk_count) return false;
    Cursor& cursor = cursors_[chunk.writer];
    // The writer's previous chunk was claimed after our scan had passed it. The next scan will find
    // it.
    if (chunk.sequence != cursor.sequence) continue;
    if (turn >= kChunksPerTurn && chunk.writer != kControlWriter) {
      more = true;
      continue;
    }
    const uint32_t size = chunk.committed > cursor.consumed ? chunk.committed - cursor.consumed : 0;
    std::copy_n(region_.data(chunk.index) + cursor.consumed, size, copy_.data());
    const Piece piece{chunk.writer,
                      region_.chunk(chunk.index).thread,
                      {copy_.data(), size},
                      chunk.state == kLast};
    cursor.consumed += size;
    if (chunk.state != kWriting) {
      cursor = {chunk.sequence + 1, 0};
      release(chunk.index);
    }
    if (piece.last) cursors_.erase(chunk.writer);
    if (size > 0 || piece.last) consume(piece);
  }
  return more;
}

void ProbeMemory::release(uint32_t index) {
  resident_[index] = true;
  region_.chunk(index).state.store(kFree, std::memory_order_release);
  header().free_chunks.fetch_add(1);
}

void ProbeMemory::trim() {
  for (uint32_t index = kChunksKeptResident; index < region_.chunk_count; ++index) {
    uint32_t expected = kFree;
    std::atomic<uint32_t>& state = region_.chunk(index).state;
    if (!resident_[index] || !state.compare_exchange_strong(expected, kClaimed)) continue;
    madvise(region_.data(index), kChunkBytes, MADV_REMOVE);
    resident_[index] = false;
    state.store(kFree, std::memory_order_release);
  }
}

}  // namespace kernwire::agent

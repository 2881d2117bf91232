// The contract between a probe and its agent. Both come from one build.
//
// Registration. The probe connects to the SOCK_SEQPACKET socket named by kSocketVariable and sends
// one message of NUL-separated KEY=VALUE fields. To "request=register" the agent answers with a
// memfd. A probe that can't use it sends why; otherwise the socket stays open only so that each
// side can see the other go. To "request=cupti" the agent answers with one byte and then the path
// of a libcupti, or no path. To "request=kernel" it answers with a KernelChoice. "request=nested"
// comes from the agent of a run inside this one, and has no answer.
//
// Memory. A Header, then a ChunkHeader for each chunk, then the chunks. A writer (a thread, or a
// lock that several share) owns one chunk at a time, appends whole records and publishes how many
// bytes are valid. Its chunks, in sequence, are one stream that depends on no other.
//
//   kFree ─probe→ kClaimed ─probe→ kWriting ─probe→ kFull or kLast ─agent→ kFree
//
// Neither side ever waits for the other. With no free chunk the probe drops and counts. The
// agent trusts nothing that it reads here.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace kernwire::probe {

constexpr const char* kSocketVariable = "KERNWIRE_PROBE_SOCKET";
// Appended to the socket's path, this names the folder that last_word.h uses.
constexpr const char* kLastWordsSuffix = "-missed";
constexpr const char* kPytorchDomain = "pytorch";
// Raise it with any change here: during an upgrade, a new probe may meet an old agent.
constexpr uint32_t kLayoutVersion = 6;
constexpr size_t kMaxRequestBytes = 64 << 10;
constexpr size_t kChunkBytes = 64 << 10;

// The agent reads this writer first, so its records take effect before any written after them.
constexpr uint32_t kControlWriter = 0;

enum LossCause : uint32_t {
  kBufferFull,
  kDroppedByCupti,
  kUnrecordable,
  kNoAddressSpace,
  kLossCauses,
};

// Whether a counter run is to measure a kernel.
enum class KernelChoice : char { kChosen = 'y', kUnmatched = 'n', kCommunicates = 'c' };

// What became of a launch in a counter run.
enum LaunchFate : uint32_t {
  kMeasured,
  kUnmatched,
  kCommunication,
  kOutsideCount,  // left out by launch_skip or launch_count
  kGraph,
  kGreenContext,
  kGpuBusy,
  kMeasuringFailed,
  kLaunchFates,
};

// Why others may write to memory that a process's kernels can reach.
enum class Sharing : uint8_t {
  kNone,
  kHostMemory,
  kManagedMemory,
  kOtherProcess,
  kOtherGpu,
  kOtherDevice,
};

// Why a call has no stack, in a run that records stacks.
enum StacklessCause : uint32_t { kUnsafeStack, kNoRoomForStack, kTooManyStacks, kStacklessCauses };

enum TraceLevel : uint32_t { kStandardTrace, kKernelsOnly, kEveryCall };

struct CounterOrder {
  uint64_t launch_skip;  // both count each kernel's launches separately
  uint64_t launch_count;
  // Names, laid out as in capture_nvtx; none in an ordinary trace.
  std::array<char, 256 << 10> metrics;
};

struct Header {
  // Written by the agent.
  uint32_t version;
  uint32_t chunk_count;
  TraceLevel trace_level;
  uint32_t clock_is_tsc;
  uint32_t capture_profiler_api;
  uint32_t records_stacks;
  int64_t system_clock_lead;            // see steady_clock.h
  std::array<char, 4096> capture_nvtx;  // NUL-separated names, ended by an empty one
  std::atomic<uint32_t> recording;      // 0 while the run is paused or delayed
  std::atomic<uint32_t> starts;         // how often `recording` has become 1
  std::atomic<uint32_t> flush_requests;
  CounterOrder counters;

  // Written by both.
  std::atomic<uint32_t> doorbell;  // a futex that wakes the probe's thread
  alignas(64) std::atomic<int32_t> free_chunks;

  // Written by the probe.
  std::atomic<uint32_t> chunks_touched;  // no chunk from this index on has been used
  std::atomic<uint32_t> flushes_done;    // the last flush_requests that was served
  std::atomic<uint32_t> is_dormant;      // the probe has CUPTI, but tracing is not on yet
  std::atomic<uint32_t> starts_done;     // the last `starts` that it has acted on
  // The probe had no memory to start; a flag, since a record would need memory.
  std::atomic<uint32_t> lacked_memory;
  // How far the system's clock was set between registration and exit.
  std::atomic<int64_t> clock_step;
  std::atomic<uint32_t> exit_status;  // kExited, combined with the argument of exit()
  std::array<std::atomic<uint64_t>, kLossCauses> lost;
  std::array<std::atomic<uint64_t>, kLaunchFates> launches;
  std::array<std::atomic<uint64_t>, kStacklessCauses> stackless_calls;
};

constexpr uint32_t kExited = 0x100;

enum ChunkState : uint32_t { kFree, kClaimed, kWriting, kFull, kLast };

struct alignas(64) ChunkHeader {
  std::atomic<uint32_t> state;
  std::atomic<uint32_t> committed;
  std::atomic<uint32_t> writer;
  std::atomic<uint32_t> sequence;  // within the writer, from 0
  std::atomic<uint32_t> thread;
};

static_assert(std::atomic<uint64_t>::is_always_lock_free);
static_assert(sizeof(Header) % alignof(ChunkHeader) == 0);

// Locates the parts of a mapping. Each side keeps its own copy of the chunk count.
struct Region {
  static size_t data_offset(size_t chunks) {
    const size_t headers = sizeof(Header) + chunks * sizeof(ChunkHeader);
    return (headers + kChunkBytes - 1) / kChunkBytes * kChunkBytes;
  }
  static size_t size_for(size_t chunks) { return data_offset(chunks) + chunks * kChunkBytes; }

  Header& header() const { return *reinterpret_cast<Header*>(base); }
  ChunkHeader& chunk(size_t index) const {
    return reinterpret_cast<ChunkHeader*>(base + sizeof(Header))[index];
  }
  char* data(size_t index) const { return base + data_offset(chunk_count) + index * kChunkBytes; }

  char* base = nullptr;
  uint32_t chunk_count = 0;
};

inline void ring_doorbell(Header& header) {
  header.doorbell.fetch_add(1);
  syscall(SYS_futex, &header.doorbell, FUTEX_WAKE, 1, nullptr, nullptr, 0);
}

// A writer defines each name once, and then uses its number: 1, 2, 3… in order of definition.
// It starts again from 1 before it would pass either limit. 0 is no name.
using NameId = uint16_t;
constexpr size_t kMaxNames = 3072;
constexpr size_t kMaxNameTableBytes = 4 << 20;
constexpr size_t kMaxNameLength = 32 << 10;

// A record is a multiple of eight bytes, and its first byte is its kind.
enum class Kind : uint8_t {
  kName = 1,
  kKernel,
  kMemcpy,
  kMemset,
  kSync,
  kApiCall,
  kAllocation,
  kPush,
  kPop,
  kRangeStart,
  kRangeEnd,
  kMark,
  kLabel,
  kDevice,
  kContext,
  kCapture,
  kStatus,
  kWithdraw,
  kWholeRange,
  kMetric,
  kMeasured,
  kFailedLaunch,
  kOpenWork,
  kFrame,
  kStack,
  kCallWithStack,
};

// Followed by the text, padded to eight bytes.
struct NameRecord {
  Kind kind = Kind::kName;
  NameId id;
  uint32_t length;
};

constexpr size_t padded(size_t length) {
  return (length + 7) & ~size_t{7};
}

// Times and ids are CUPTI's own, unchecked.
struct GpuFields {
  uint64_t start;
  uint64_t end;
  uint64_t graph_node;
  uint32_t graph;
  uint32_t device;
  uint32_t context;
  uint32_t stream;
  uint32_t correlation;
  uint32_t forced;  // from a forced flush, where an end of 0 means "not finished"
};

struct KernelRecord {
  Kind kind = Kind::kKernel;
  NameId name;
  uint32_t registers;
  GpuFields gpu;
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint32_t static_shared_bytes;
  uint32_t dynamic_shared_bytes;
  uint32_t configured_shared_bytes;
  uint32_t local_bytes_per_thread;
};

// When a sample is split into parts, its first launch also lists the metrics that it has no value
// for.
enum class MetricState : uint8_t { kRead, kAwaited, kNeedsReplay };

// One value of a measured launch. They all come before its MeasuredRecord.
struct MetricRecord {
  Kind kind = Kind::kMetric;
  MetricState state;
  NameId name;
  uint32_t sample;
  double value;
};

// A launch whose counters were collected. -1 where the driver did not say.
struct MeasuredRecord {
  Kind kind = Kind::kMeasured;
  NameId name;
  uint32_t sample;  // numbered from 0
  uint32_t part;    // of that sample, from 0
  uint32_t parts;   // 0 unless the metrics are split over launches, to avoid a replay
  GpuFields gpu;    // starts when we passed the launch on, by the steady clock; it has no end
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint32_t dynamic_shared_bytes;
  int32_t static_shared_bytes;
  int32_t registers;
  int32_t local_bytes_per_thread;
};

struct MemcpyRecord {
  Kind kind = Kind::kMemcpy;
  uint8_t direction;  // CUPTI's enumerations, here and below
  uint8_t source_kind;
  uint8_t destination_kind;
  GpuFields gpu;
  uint64_t bytes;
};

struct MemsetRecord {
  Kind kind = Kind::kMemset;
  GpuFields gpu;
  uint64_t bytes;
};

constexpr uint32_t kNoId = 0xFFFFFFFF;

struct SyncRecord {
  Kind kind = Kind::kSync;
  uint8_t type;
  uint32_t event;
  GpuFields gpu;
};

struct ApiCallRecord {
  Kind kind = Kind::kApiCall;
  NameId name;
  uint32_t thread;
  uint64_t start;
  uint64_t end;
  uint32_t correlation;
  uint32_t result;
};

// The control writer defines each frame and stack of a process once. They are numbered 1, 2, 3… in
// that order.
using FrameId = uint32_t;
using StackId = uint32_t;
constexpr FrameId kNoFrame = 0;
constexpr StackId kNoStack = 0;
// For one stack, which loses its outermost frames beyond these.
constexpr size_t kMostNativeFrames = 4096;
constexpr size_t kMostPythonFrames = 4096;
// For a process.
constexpr size_t kMostDistinctFrames = 1 << 17;
constexpr size_t kMostStacks = 1 << 17;
constexpr size_t kMostFramesInStacks = 1 << 24;

struct FrameRecord {
  Kind kind = Kind::kFrame;
  uint8_t is_python;
  NameId name;     // of the Python function, or the version of the file (see file_version.h)
  NameId path;     // of the source file, or of the program or library
  uint64_t place;  // the line, or 0; or the address as that file has it
};

// Followed by its FrameIds, innermost first, padded to eight bytes.
struct StackRecord {
  Kind kind = Kind::kStack;
  uint16_t depth;
  StackId forward;  // in a backward pass, that of the operator whose gradient is computed
};

struct CallWithStackRecord {
  Kind kind = Kind::kCallWithStack;
  StackId stack;
  ApiCallRecord call;
};

struct FailedLaunchRecord {
  Kind kind = Kind::kFailedLaunch;
  uint8_t is_of_runtime;
  NameId kernel;
  uint32_t result;
  int64_t time;
  uint32_t correlation;
};

// Nanoseconds. Work that ends sooner is never listed as open.
constexpr int64_t kLeastOpenTime = 800'000'000;

// kWithheld stands for all of a GPU's records that CUPTI holds back, finished or not.
enum class OpenKind : uint8_t { kKernel, kCopy, kMemset, kWithheld, kEndOfList };

// The unfinished launches of one name on one stream. Each list of these replaces the one before.
struct OpenWorkRecord {
  bool operator==(const OpenWorkRecord&) const = default;

  Kind kind = Kind::kOpenWork;
  OpenKind what;
  NameId name;
  uint32_t device;
  uint32_t stream;
  uint32_t launches;
  int64_t since;  // when the probe saw the first of them
};

struct AllocationRecord {
  Kind kind = Kind::kAllocation;
  uint8_t operation;
  uint8_t memory_kind;
  uint32_t correlation;
  uint64_t time;
  uint64_t address;
  uint64_t bytes;
  uint32_t device;
  uint32_t context;
  uint32_t stream;
};

constexpr uint32_t kSerialMask = 0xFFFFFF;

// kPush, kPop, kWithdraw (a pop that leaves no range) or kMark. A pop repeats its push's serial, so
// a drop can't pair the wrong two.
struct NvtxRecord {
  uint32_t kind : 8;
  uint32_t serial : 24;
  NameId name;
  NameId domain;
  int64_t time;
};

// kRangeStart or kRangeEnd, which may come from different threads.
struct NvtxSpanRecord {
  Kind kind;
  NameId name;
  NameId domain;
  int64_t time;
  uint64_t id;
};

// A range that the writer's thread reports for another.
struct WholeRangeRecord {
  Kind kind = Kind::kWholeRange;
  NameId name;
  NameId domain;
  uint32_t thread;
  int64_t start;
  int64_t end;
};

struct LabelRecord {
  Kind kind = Kind::kLabel;
  uint8_t is_stream;  // otherwise it names a thread
  NameId name;
  uint32_t id;
};

// -1 where the driver did not say.
struct DeviceRecord {
  Kind kind = Kind::kDevice;
  NameId name;
  uint32_t ordinal;
  std::array<uint8_t, 16> uuid;
  int64_t memory_bytes;
  int32_t major;
  int32_t minor;
  int32_t sm_count;
  int32_t warp_size;
  int32_t max_threads_per_block;
  int32_t max_threads_per_sm;
  int32_t max_blocks_per_sm;
  int32_t registers_per_block;
  int32_t registers_per_sm;
  int32_t shared_bytes_per_block;
  int32_t shared_bytes_per_sm;
  int32_t optin_shared_bytes_per_block;
  int32_t reserved_shared_bytes_per_block;
};

struct ContextRecord {
  Kind kind = Kind::kContext;
  uint32_t context;
  int64_t device;
};

// The program entered or left a capture range.
struct CaptureRecord {
  Kind kind = Kind::kCapture;
  uint8_t entered;
  int64_t time;
};

enum class Status : uint8_t {
  kCudaInitialised,
  kCuptiLoaded,       // value: its version; text: its path
  kCuptiUnloadable,   // text: why
  kCuptiCallFailed,   // value: the result; text: the call, and the result's name
  kCuptiFatal,        // value: the result; text: CUPTI's message
  kCuptiClockOffset,  // value: what to add to CUPTI's times
  kDriverVersion,     // value
  kTracing,           // value: the time from which CUPTI traces
  kTakenOver,         // text: the evidence
  kFlushedAtExit,
  kPytorchFailed,   // text: why the hooks of --pytorch gave up
  kCounting,        // value: the passes that a launch takes
  kCountersFailed,  // value: CUPTI's result; text: what failed
  kTracingInstead,  // counters have been given up, before any was collected
  kReplaying,       // text: the kernel; none once it has been measured
  kNoThread,        // no thread could start, so CUDA is not traced; value: 1 under `ulimit -v`
  kNotReplaying,    // value: the Sharing that forbids it
  kSplit,           // value: the parts of a sample from now on
  kRivalRefused,    // text: the library that asked for CUPTI while we had it
  kUnknownPython,   // text: its version
  kNoMemoryForStacks,
};

struct StatusRecord {
  Kind kind = Kind::kStatus;
  Status status;
  NameId text;
  int64_t value;
};

static_assert(sizeof(NameRecord) == 8 && sizeof(NvtxRecord) == 16 && sizeof(KernelRecord) == 96);
static_assert(sizeof(StackRecord) + (kMostNativeFrames + kMostPythonFrames) * sizeof(FrameId) <=
              kChunkBytes);
static_assert(sizeof(NameRecord) + kMaxNameLength <= kChunkBytes);

}  // namespace kernwire::probe

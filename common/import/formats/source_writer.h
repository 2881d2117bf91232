#pragma once

#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <string_view>
#include <unordered_map>

#include "common/cuda/allocation_calls.h"
#include "common/import/formats/missing_work.h"
#include "common/import/formats/overrun_finder.h"
#include "common/import/formats/poll_filter.h"
#include "common/import/formats/range_sorter.h"
#include "common/import/formats/staged_source.h"
#include "common/import/formats/task_queue.h"
#include "common/records/batch_builder.h"
#include "common/records/stack_table.h"
#include "common/schema/note.h"

namespace kernwire::readers {

struct ApiCall {
  Span span;
  ThreadKey thread;
  const Name* name = nullptr;
  int64_t correlation = kNull;
  int64_t result = kNull;
};

// What a reader fills with one file's records, in any order. It cuts the batches, finds ranges'
// depths and the recording window, and adds the notes that all formats share.
//
// Times are nanoseconds, since 1970 where the file says, and never negative. kNull is "not
// recorded". An impossible time is kept as NULL and noted, and a negative count or id is NULL.
// Methods throw Error past a limit, with no file name: read_profile() adds it.
class SourceWriter {
 public:
  static constexpr size_t kMaxDistinctNameBytes = size_t{1} << 30;
  // The limit for each of these: processes, devices, and names of threads and streams.
  static constexpr size_t kMaxFacts = 100'000;
  // A deeper stack keeps its innermost frames.
  static constexpr size_t kMaxStackDepth = 1024;

  explicit SourceWriter(ScratchFile& scratch) : scratch_(scratch) {}

  // The one Name for this text, which lasts as long as the writer. Cut at kMaxNameBytes, noted.
  const Name* name(std::string_view text);

  // The ordinal of the process with this key, such as a pid. Records refer to it by that.
  int64_t process(int64_t key);
  // Text put in these two must be valid UTF-8 (see fact_text). A rank, pid and so on go here.
  v1::Process& describe_process(int64_t ordinal) { return processes_.at(ordinal - 1); }
  v1::Device& describe_device(int64_t device);
  // `kind` is "thread" or "stream".
  void label(int64_t process, std::string_view kind, int64_t id, std::string_view text);
  void set_host(std::string_view host);
  void set_format(std::string_view format);
  // The session's time zero. By default, the earliest record's.
  void set_start(int64_t time);
  // Adds this to all times. The last call holds, so a file may state its clock's base late. But
  // batches that were packed with another shift must then be packed again.
  void shift_times(int64_t nanoseconds) { shift_ns_ = nanoseconds; }
  // For processes that get none from the file.
  void set_default_rank(int64_t rank) { default_rank_ = rank; }
  // For a file in which one kernel may run within another of its stream, and both times be right.
  void allow_overlaps_on_streams() { allows_overlaps_ = true; }

  // Only the first note of each kind is kept.
  void note(const schema::NoteKind& kind, std::string_view message);
  // `where` completes "The file is cut short …", as "at line 12" does.
  void note_truncated(std::string_view where);
  // What to say if the file turns out to have no kernels. A later call replaces an earlier one.
  void explain_missing_work(std::string cause) { missing_work_.readers_cause = std::move(cause); }

  // As in BatchBuilder. Pass the demangled and short names only if the file has its own.
  void add_kernel(const GpuWork& work, const Name& name, const LaunchShape& shape,
                  const Name* demangled_name = nullptr, const Name* short_name = nullptr);
  void add_memcpy(const GpuWork& work, Copy copy);
  void add_memset(const GpuWork& work, int64_t bytes, const Name* memory_kind = nullptr);
  // Left out if its call turns out to be a poll, such as cudaEventQuery.
  void add_sync(const GpuWork& work, const Name* kind, int64_t event, WaitedEvent waited = {});
  void add_api_call(Span span, ThreadKey thread, const Name* name, int64_t correlation,
                    int64_t result, int64_t stack = kNull);
  // A push/pop range, which gets a depth within its thread and domain.
  void add_range(Range range);
  // A start/end range, which has none.
  void add_unnested_range(const Range& range);
  void add_mark(int64_t time, ThreadKey thread, const Name* name, const Name* domain);
  void add_allocation(int64_t time, const LaneKey& lane, Allocation allocation);
  void add_collective(const GpuWork& work, Collective collective);
  void add_counter(const GpuWork& work, int64_t launch, const Name& kernel,
                   const LaunchShape& shape, Measurement counter);
  void add_sample(int64_t time, const LaneKey& lane, Measurement sample);
  // A sample whose value is the span's length. It is cut to the time of the records so far, so
  // that a profiler's set-up does not move the session's start.
  void add_side_activity(Span span, const LaneKey& lane, const std::string& metric);

  // As StackTable's.
  int64_t frame(int64_t process, const Frame& frame);
  int64_t stack(int64_t process, std::span<const int64_t> frames, int64_t forward_stack = kNull);
  // Samples set the recording window only if nothing else does. They begin long before CUDA starts.
  void add_cpu_sample(int64_t time, ThreadKey thread, const CpuSample& sample);
  // For a file that gives a call's stack only later. Removes all the calls that were added, each of
  // which must then be put back.
  void take_api_calls(const std::function<void(const ApiCall&)>& consume);
  void put_back(const ApiCall& call, int64_t stack);

  int64_t records() const { return records_; }
  StagedSource finish(const fs::path& file);

 private:
  Span checked(Span span);
  GpuWork checked(GpuWork work);
  BatchBuilder& builder();
  void stage_records();
  void stage(v1::Batch batch, int64_t shift_ns = 0);
  void count_stack_bytes(size_t bytes);
  void clear_overruns();
  void add_closing_notes();
  void stage_facts(int64_t start, int64_t end);

  ScratchFile& scratch_;
  StagedSource staged_;
  BatchBuilder builder_;
  RangeSorter ranges_;
  PollFilter polls_;
  OverrunFinder overruns_;
  MissingWork missing_work_;
  std::map<int64_t, AllocationCalls> allocation_calls_;  // by process

  std::deque<Name> names_;
  std::unordered_map<std::string_view, const Name*> names_by_text_;
  size_t name_bytes_ = 0;

  struct Stacks {
    StackTable table;
    int64_t frames = 0;
    int64_t stacks = 0;
  };
  Stacks& stacks_of(int64_t process);
  std::map<int64_t, Stacks> stacks_;  // by process
  size_t stack_bytes_ = 0;

  std::map<int64_t, int64_t> ordinals_;
  std::deque<v1::Process> processes_;
  std::map<int64_t, v1::Device> devices_;
  std::map<std::tuple<int64_t, std::string, int64_t>, std::string> labels_;

  int64_t earliest_ = std::numeric_limits<int64_t>::max();
  int64_t latest_ = kNull;
  IdRange sampled_times_;
  int64_t start_ = kNull;
  int64_t shift_ns_ = 0;
  int64_t default_rank_ = kNull;
  int64_t records_ = 0;
  int64_t invalid_times_ = 0;
  int64_t overrunning_kernels_ = 0;
  bool allows_overlaps_ = false;
  // Packs the batches, and alone touches the scratch file and the pieces while it has tasks.
  TaskQueue packing_;
};

// Valid UTF-8 of a length that suits a device's name, a command or a host.
std::string fact_text(std::string_view text);

}  // namespace kernwire::readers

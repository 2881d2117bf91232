#include "common/import/formats/source_writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/os/error.h"
#include "common/os/host.h"
#include "common/records/batch_codec.h"
#include "common/schema/notes.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::readers {
namespace {

constexpr size_t kMaxFactTextBytes = 1000;
constexpr int kFactsPerBatch = 2000;
// The memory that a name takes in the tables, besides its text.
constexpr size_t kNameOverheadBytes = 128;

int64_t known(int64_t value) {
  return std::max(value, kNull);
}

bool is_time(int64_t value) {
  return value >= 0 && value < kLatestTime;
}

int64_t latest_time_in(const v1::Batch& batch) {
  int64_t latest = kNull;
  for (const TableView& table : record_tables(batch)) {
    if (table.name == "cpu_samples") continue;
    const std::vector<int64_t> starts = expand_column(table.columns[0], table.rows());
    const ColumnView& second = table.columns[1];
    const std::vector<int64_t> durations = second.role == ColumnRole::kDuration
                                               ? expand_column(second, table.rows())
                                               : std::vector<int64_t>(table.rows());
    for (int row = 0; row < table.rows(); ++row) {
      if (starts[row] != kNull)
        latest = std::max(latest, starts[row] + std::max<int64_t>(durations[row], 0));
    }
  }
  return latest;
}

void for_each_call(const v1::Batch& batch, SourceWriter& writer,
                   const std::function<void(const ApiCall&)>& consume) {
  std::vector<const Name*> names(batch.names_size());
  const v1::ApiCalls& calls = batch.api_calls();
  int64_t start = 0;
  uint64_t correlation = 0;  // unsigned, as when its deltas were made
  for (int row = 0; row < calls.start_delta_size(); ++row) {
    start += calls.start_delta(row);
    correlation += calls.correlation_delta(row);
    const v1::Thread& thread = batch.threads(static_cast<int>(calls.thread(row)));
    const auto name = static_cast<int>(calls.name(row));
    if (name != kNull && names[name] == nullptr) names[name] = writer.name(batch.names(name));
    consume({{start, calls.duration(row)},
             {thread.process(), thread.has_thread() ? thread.thread() : kNull},
             name != kNull ? names[name] : nullptr,
             static_cast<int64_t>(correlation),
             calls.result(row)});
  }
}

void check_fact_count(size_t count, const char* what) {
  if (count <= SourceWriter::kMaxFacts) return;
  throw Error(ErrorCode::kExhausted, fmt::format("it has more than the limit of {} {}.",
                                                 format_count(SourceWriter::kMaxFacts), what));
}

}  // namespace

std::string fact_text(std::string_view text) {
  std::string valid = valid_utf8(text.substr(0, kMaxFactTextBytes));
  std::erase(valid, '\0');
  return valid_utf8(valid.substr(0, kMaxFactTextBytes));
}

const Name* SourceWriter::name(std::string_view text) {
  if (text.size() > kMaxNameBytes) {
    note(notes::kNamesCut,
         fmt::format("Names longer than {} were cut there.", format_size(kMaxNameBytes)));
    text = text.substr(0, kMaxNameBytes);
  }
  if (const auto found = names_by_text_.find(text); found != names_by_text_.end()) {
    return found->second;
  }
  name_bytes_ += text.size() + kNameOverheadBytes;
  if (name_bytes_ > kMaxDistinctNameBytes) {
    throw Error(
        ErrorCode::kExhausted,
        fmt::format("its distinct names take more than the limit of {}. Record a shorter stretch.",
                    format_size(kMaxDistinctNameBytes)));
  }
  const Name& added = names_.emplace_back(std::string(text));
  return names_by_text_[added.text()] = &added;
}

int64_t SourceWriter::process(int64_t key) {
  const auto [entry, is_new] = ordinals_.try_emplace(key, std::ssize(processes_) + 1);
  if (is_new) processes_.emplace_back().set_process(entry->second);
  check_fact_count(processes_.size(), "processes");
  return entry->second;
}

v1::Device& SourceWriter::describe_device(int64_t device) {
  v1::Device& described = devices_[device];
  described.set_device(device);
  check_fact_count(devices_.size(), "devices");
  return described;
}

void SourceWriter::label(int64_t process, std::string_view kind, int64_t id,
                         std::string_view text) {
  labels_[{process, std::string(kind), id}] = fact_text(text);
  check_fact_count(labels_.size(), "named threads and streams");
}

void SourceWriter::set_host(std::string_view host) {
  staged_.header.set_host(fact_text(host));
}

void SourceWriter::set_format(std::string_view format) {
  staged_.header.mutable_imported()->set_format(std::string(format));
}

void SourceWriter::set_start(int64_t time) {
  if (is_time(time)) start_ = time;
}

void SourceWriter::note(const schema::NoteKind& kind, std::string_view message) {
  if (!kind.is_among(staged_.notes)) staged_.notes.push_back(kind.make(fact_text(message)));
}

void SourceWriter::note_truncated(std::string_view where) {
  missing_work_.is_cut_short = true;
  note(notes::kTruncatedFile,
       fmt::format("The file is cut short {}. What is whole was imported, so totals may be too "
                   "low. Copy it again, or let its writer finish.",
                   where));
}

Span SourceWriter::checked(Span span) {
  ++records_;
  const bool bad_start = span.start != kNull && !is_time(span.start);
  if (bad_start) span.start = kNull;
  const bool bad_duration = span.duration < kUnfinished ||
                            span.duration >= kLatestTime - std::max<int64_t>(span.start, 0);
  if (bad_duration) span.duration = kNull;
  if (bad_start || bad_duration) ++invalid_times_;
  if (span.start != kNull) {
    earliest_ = std::min(earliest_, span.start);
    latest_ = std::max(latest_, span.start + std::max<int64_t>(span.duration, 0));
  }
  return span;
}

GpuWork SourceWriter::checked(GpuWork work) {
  work.span = checked(work.span);
  for (int64_t* id : {&work.lane.device, &work.lane.context, &work.lane.stream, &work.correlation,
                      &work.graph, &work.graph_node}) {
    *id = known(*id);
  }
  staged_.correlations.add(work.correlation);
  return work;
}

BatchBuilder& SourceWriter::builder() {
  if (builder_.full()) stage_records();
  return builder_;
}

void SourceWriter::stage_records() {
  stage(builder_.take(),
        latest_ == kNull ? 0 : std::clamp(shift_ns_, -earliest_, kLatestTime - 1 - latest_));
}

void SourceWriter::stage(v1::Batch batch, int64_t shift_ns) {
  packing_.add([this, batch = std::move(batch), shift_ns]() mutable {
    if (shift_ns != 0) shift_record_times(batch, shift_ns);
    staged_.pieces.push_back({scratch_.append(encode_batch(batch, 1).zstd()), shift_ns});
  });
}

void SourceWriter::add_kernel(const GpuWork& work, const Name& name, const LaunchShape& shape,
                              const Name* demangled_name, const Name* short_name) {
  missing_work_.has_kernels = true;
  const GpuWork valid = checked(work);
  overruns_.add(valid, name);
  builder().add_kernel(valid, name, shape);
  if (demangled_name != nullptr && short_name != nullptr) {
    builder_.spell_kernel(name, *demangled_name, *short_name);
  }
}

void SourceWriter::add_memcpy(const GpuWork& work, Copy copy) {
  missing_work_.has_transfers = true;
  copy.bytes = known(copy.bytes);
  builder().add_memcpy(checked(work), copy);
}

void SourceWriter::add_memset(const GpuWork& work, int64_t bytes, const Name* memory_kind) {
  missing_work_.has_transfers = true;
  builder().add_memset(checked(work), known(bytes), memory_kind);
}

void SourceWriter::add_sync(const GpuWork& work, const Name* kind, int64_t event,
                            WaitedEvent waited) {
  polls_.add_sync({work, kind, known(event), {known(waited.stream), known(waited.correlation)}});
}

void SourceWriter::add_api_call(Span span, ThreadKey thread, const Name* name, int64_t correlation,
                                int64_t result, int64_t stack) {
  if (name != nullptr) polls_.add_call(name->text(), thread.process, correlation, span);
  if (name != nullptr && result >= 0 && allocates_memory(name->text())) {
    allocation_calls_[thread.process].add(name->text(), span.start, correlation, result);
  }
  if (name != nullptr) missing_work_.add_call(name->text(), result);
  staged_.correlations.add(correlation);
  builder().add_api_call(checked(span), thread, name, known(correlation), known(result), stack);
}

void SourceWriter::take_api_calls(const std::function<void(const ApiCall&)>& consume) {
  if (builder_.records() > 0) stage_records();
  packing_.wait_for_all();
  for (const StagedSource::Piece& piece : std::exchange(staged_.pieces, {})) {
    v1::Batch batch = piece.decoded(scratch_, 0);
    if (!batch.has_api_calls()) {
      staged_.pieces.push_back(piece);
      continue;
    }
    for_each_call(batch, *this, consume);
    batch.clear_api_calls();
    stage(std::move(batch), piece.shift_ns);
    packing_.wait_for_all();
  }
}

void SourceWriter::put_back(const ApiCall& call, int64_t stack) {
  builder().add_api_call(call.span, call.thread, call.name, call.correlation, call.result, stack);
}

SourceWriter::Stacks& SourceWriter::stacks_of(int64_t process) {
  auto known = stacks_.find(process);
  if (known == stacks_.end()) known = stacks_.emplace(process, Stacks{StackTable(process)}).first;
  return known->second;
}

void SourceWriter::count_stack_bytes(size_t bytes) {
  stack_bytes_ += bytes + kNameOverheadBytes;
  if (stack_bytes_ <= kMaxDistinctNameBytes) return;
  throw Error(
      ErrorCode::kExhausted,
      fmt::format("its distinct stacks take more than the limit of {}. Record a shorter stretch.",
                  format_size(kMaxDistinctNameBytes)));
}

int64_t SourceWriter::frame(int64_t process, const Frame& frame) {
  Stacks& own = stacks_of(process);
  const int64_t number = own.table.frame(builder(), frame);
  if (number < own.frames) return number;
  ++own.frames;
  staged_.frames.add(number);
  count_stack_bytes(frame.function.size() + frame.file.size() + frame.library.size());
  return number;
}

int64_t SourceWriter::stack(int64_t process, std::span<const int64_t> frames,
                            int64_t forward_stack) {
  frames = frames.first(std::min(frames.size(), kMaxStackDepth));
  Stacks& own = stacks_of(process);
  const int64_t number = own.table.stack(builder(), frames, forward_stack);
  if (number < own.stacks) return number;
  ++own.stacks;
  staged_.stacks.add(number);
  count_stack_bytes(frames.size() * sizeof(int32_t));
  return number;
}

void SourceWriter::add_cpu_sample(int64_t time, ThreadKey thread, const CpuSample& sample) {
  ++records_;
  if (time != kNull && !is_time(time)) ++invalid_times_;
  if (!is_time(time)) time = kNull;
  sampled_times_.add(time);
  builder().add_cpu_sample(time, thread, sample);
}

void SourceWriter::add_range(Range range) {
  range.span = checked(range.span);
  if (range.span.start != kNull && range.span.duration != kNull) return ranges_.add(range);
  builder().add_range(range.span, range.thread, range.name, range.domain, range.kind, kNull);
}

void SourceWriter::add_unnested_range(const Range& range) {
  builder().add_range(checked(range.span), range.thread, range.name, range.domain, range.kind,
                      kNull);
}

void SourceWriter::add_mark(int64_t time, ThreadKey thread, const Name* name, const Name* domain) {
  builder().add_mark(checked(Span{time}).start, thread, name, domain);
}

void SourceWriter::add_allocation(int64_t time, const LaneKey& lane, Allocation allocation) {
  for (int64_t* value : {&allocation.address, &allocation.bytes, &allocation.correlation}) {
    *value = known(*value);
  }
  builder().add_allocation(checked(Span{time}).start, lane, allocation);
}

void SourceWriter::add_collective(const GpuWork& work, Collective collective) {
  for (int64_t* value : {&collective.bytes, &collective.group_size, &collective.sequence}) {
    *value = known(*value);
  }
  builder().add_collective(checked(work), collective);
}

void SourceWriter::add_counter(const GpuWork& work, int64_t launch, const Name& kernel,
                               const LaunchShape& shape, Measurement counter) {
  missing_work_.has_counters = true;
  staged_.measured_launches.add(launch);
  builder().add_counter(checked(work), known(launch), kernel, shape, counter);
}

void SourceWriter::add_sample(int64_t time, const LaneKey& lane, Measurement sample) {
  builder().add_sample(checked(Span{time}).start, lane, sample);
}

void SourceWriter::add_side_activity(Span span, const LaneKey& lane, const std::string& metric) {
  if (!is_time(span.start) || !is_time(span.duration)) return;
  const int64_t start = std::max(span.start, earliest_);
  const int64_t end = std::min(span.start + span.duration, latest_);
  if (start < end) add_sample(start, lane, {name(metric), static_cast<double>(end - start)});
}

void SourceWriter::clear_overruns() {
  packing_.wait_for_all();
  overrunning_kernels_ = overruns_.find([this](const auto& visit) {
    for (const StagedSource::Piece& piece : staged_.pieces) visit(piece.decoded(scratch_, 0));
  });
  if (overrunning_kernels_ == 0) return;
  // An impossible duration may have set the recording's end, so that is found again.
  latest_ = kNull;
  for (const StagedSource::Piece& piece : std::exchange(staged_.pieces, {})) {
    v1::Batch batch = piece.decoded(scratch_, 0);
    if (overruns_.clear_durations(batch)) {
      stage(batch, piece.shift_ns);
      packing_.wait_for_all();
    } else {
      staged_.pieces.push_back(piece);
    }
    latest_ = std::max(latest_, latest_time_in(batch));
  }
}

void SourceWriter::add_closing_notes() {
  for (const auto& [process, calls] : allocation_calls_) {
    if (!calls.any_failed()) continue;
    const v1::Process& failed = describe_process(process);
    note(notes::kOutOfMemory, calls.describe_failures(failed.pid()));
  }
  std::vector<std::string> faults;
  if (invalid_times_ > 0) {
    faults.push_back(
        fmt::format("The file gives impossible times for {}.", counted(invalid_times_, "record")));
  }
  if (overrunning_kernels_ > 0) {
    faults.push_back(fmt::format(
        "The file gives an impossible duration for {}: later kernels of the same stream began and "
        "ended within it.",
        counted(overrunning_kernels_, "kernel")));
  }
  if (!faults.empty()) {
    note(notes::kInvalidTimes,
         fmt::format("{} Each is counted, with no time.", fmt::join(faults, " ")));
  }
  if (const std::string cause = missing_work_.explain(); !cause.empty())
    note(notes::kNoKernels.as(notes::kWarning), cause);
}

void SourceWriter::stage_facts(int64_t start, int64_t end) {
  v1::Batch batch;
  int facts = 0;
  const auto with_room = [&]() -> v1::Batch& {
    if (++facts % kFactsPerBatch == 0) stage(std::exchange(batch, {}));
    return batch;
  };
  for (v1::Process& process : processes_) {
    if (!process.has_rank() && default_rank_ != kNull) process.set_rank(default_rank_);
    staged_.processes.push_back(process);
    *with_room().add_processes() = process;
    if (!staged_.has_times) continue;
    v1::Window& window = *batch.add_windows();
    window.set_process(process.process());
    window.set_start_ns(start);
    window.set_end_ns(end);
  }
  for (const auto& [id, device] : devices_) *with_room().add_devices() = device;
  for (const auto& [key, text] : labels_) {
    v1::Label& label = *with_room().add_labels();
    label.set_process(std::get<0>(key));
    label.set_kind(std::get<1>(key));
    label.set_id(std::get<2>(key));
    label.set_name(text);
  }
  batch.mutable_notes()->Add(staged_.notes.begin(), staged_.notes.end());
  batch.mutable_end()->set_time_ns(end);
  stage(std::move(batch));
  packing_.wait_for_all();
}

StagedSource SourceWriter::finish(const fs::path& file) {
  polls_.drain([this](const Sync& sync) {
    builder().add_sync(checked(sync.work), sync.kind, sync.event, sync.waited);
  });
  ranges_.drain([this](const Range& range, int64_t depth) {
    builder().add_range(range.span, range.thread, range.name, range.domain, range.kind, depth);
  });
  if (builder_.records() > 0) stage_records();
  if (processes_.empty()) process(0);
  if (!allows_overlaps_) clear_overruns();
  add_closing_notes();
  const std::string file_name = fact_text(file.filename().native());
  // A session can have many files, so each note names its own.
  for (v1::Note& note : staged_.notes) note.mutable_message()->insert(0, file_name + ": ");
  staged_.header.mutable_imported()->set_name(file_name);
  staged_.header.set_writer_version(std::string(version()));
  staged_.scratch = &scratch_;
  if (latest_ == kNull) {
    earliest_ = sampled_times_.lowest;
    latest_ = sampled_times_.highest;
  }
  staged_.has_times = latest_ != kNull;
  if (!staged_.has_times) {
    stage_facts(0, 0);
    return std::move(staged_);
  }
  if (start_ == kNull) start_ = earliest_;
  staged_.shift_ns = std::clamp(shift_ns_, -std::min(start_, earliest_),
                                kLatestTime - 1 - std::max(start_, latest_));
  staged_.header.set_started_at_ns(start_ + staged_.shift_ns);
  staged_.first_ns = earliest_ + staged_.shift_ns;
  staged_.last_ns = latest_ + staged_.shift_ns;
  stage_facts(staged_.first_ns, staged_.last_ns);
  return std::move(staged_);
}

}  // namespace kernwire::readers

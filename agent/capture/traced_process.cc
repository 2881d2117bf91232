#include "agent/capture/traced_process.h"

#include "agent/host/run_clock.h"
#include "common/cuda/kernel_names.h"

namespace kernwire::agent {
namespace {

using namespace probe;

constexpr std::array<const char*, kLossCauses> kLossNames = {"buffer_full", "cupti_dropped",
                                                             "unrecordable", "no_address_space"};
constexpr size_t kMostFailuresKept = 16;
constexpr int64_t kLargestStep = int64_t{1} << 62;
constexpr uint64_t kMostBelievable = uint64_t{1} << 48;

bool is_time(int64_t time) {
  return time >= 0 && time < int64_t{1} << 62;
}

// The record's size, or 0 if it is cut short or `use` refuses it.
template <typename Record, typename Use>
size_t with_record(std::string_view bytes, Use use) {
  if (bytes.size() < sizeof(Record)) return 0;
  Record record;
  bytes.copy(reinterpret_cast<char*>(&record), sizeof record);
  return use(record) ? sizeof record : 0;
}

template <typename Record>
size_t decode(CudaDecoder& cuda, const NameTable& names, std::string_view bytes) {
  return with_record<Record>(bytes, [&](const Record& record) {
    cuda.add(record, names);
    return true;
  });
}

size_t define_name(NameTable& names, std::string_view bytes) {
  size_t size = 0;
  with_record<NameRecord>(bytes, [&](const NameRecord& record) {
    const size_t whole = sizeof record + padded(record.length);
    if (whole <= bytes.size() &&
        names.define(record.id, bytes.substr(sizeof record, record.length))) {
      size = whole;
    }
    return true;
  });
  return size;
}

}  // namespace

TracedProcess::TracedProcess(std::unique_ptr<ProbeMemory> memory, Outbox& outbox,
                             ProcessEvidence& observed, Windows windows, DeviceNumbering numbering)
    : memory_(std::move(memory)),
      outbox_(outbox),
      observed_(observed),
      windows_(std::move(windows)),
      cuda_(outbox, windows_, observed, std::move(numbering)),
      ranges_(outbox, windows_, observed),
      open_work_(outbox, observed.process) {}

void TracedProcess::measure(const CounterRun& counters) {
  counters.fill(memory_->header().counters);
  cuda_.set_counters(counters);
}

void TracedProcess::name_stacks_with(SymbolFinder& finder) {
  stacks_ = std::make_shared<StackDecoder>(outbox_, finder, observed_);
}

bool TracedProcess::drain() {
  const Header& header = memory_->header();
  const bool probe_has_acted = header.is_dormant == 0 || header.starts_done == header.starts;
  const bool more = memory_->drain([this](const ProbeMemory::Piece& piece) { consume(piece); });
  // It has not reported that tracing began, so it waits for a capture range, or has failed.
  if (probe_has_acted) open_window(start_asked_at_);
  cuda_.settle(false);
  collect_losses();
  // While we lag, a range may seem open only because we have not read its end.
  if (const int64_t now = run_time_ns(); !more && open_work_.is_due(now)) list_open_work(now);
  return more;
}

void TracedProcess::list_open_work(int64_t now) {
  open_work_.list(ranges_.open_since(now - kLeastOpenTime, OpenWorkLister::kMostRanges),
                  windows_.ever_opened(), now);
}

void TracedProcess::finish(int64_t time) {
  // Bounded, in case the process lives on and keeps writing.
  for (size_t turns = memory_->size() / kChunkBytes; turns > 0 && drain(); --turns) {
  }
  cuda_.settle(true);
  ranges_.end_process();
  open_work_.list({}, false, time);
  for (size_t fate = 0; fate < kLaunchFates; ++fate) {
    observed_.counters.launches.at(fate) =
        static_cast<int64_t>(std::min(memory_->header().launches.at(fate).load(), kMostBelievable));
  }
  for (size_t cause = 0; stacks_ && cause < kStacklessCauses; ++cause) {
    observed_.stacks.stackless_calls.at(cause) = static_cast<int64_t>(
        std::min(memory_->header().stackless_calls.at(cause).load(), kMostBelievable));
  }
  observed_.clock_step =
      std::clamp<int64_t>(memory_->header().clock_step, -kLargestStep, kLargestStep);
  if (memory_->header().lacked_memory != 0) {
    observed_.unrecordable = "it had no memory to spare for the probe. Raise `ulimit -v`";
  }
  observed_.flushed_on_request = memory_->header().flushes_done != 0;
  observed_.recorded_throughout = windows_.always_open();
  windows_.close(time);
  observed_.window_opened = windows_.ever_opened();
  observed_.capture_entered = windows_.capture_entered();
}

void TracedProcess::set_recording(bool recording) {
  Header& header = memory_->header();
  header.recording = recording ? 1 : 0;
  if (recording) ++header.starts;
  ring_doorbell(header);
  // Switching tracing on takes milliseconds, and a window that opened sooner would lack kernels.
  is_starting_ = recording && header.is_dormant != 0;
  start_asked_at_ = run_time_ns();
  if (!is_starting_) windows_.set_recording(recording, start_asked_at_);
}

void TracedProcess::open_window(int64_t time) {
  if (std::exchange(is_starting_, false)) windows_.set_recording(true, time);
}

void TracedProcess::request_flush() {
  ++memory_->header().flush_requests;
  ring_doorbell(memory_->header());
}

bool TracedProcess::flush_pending() const {
  const Header& header = memory_->header();
  return observed_.traced && header.flush_requests != header.flushes_done;
}

void TracedProcess::collect_losses() {
  for (size_t cause = 0; cause < kLossCauses; ++cause) {
    const uint64_t total = std::min(memory_->header().lost.at(cause).load(), kMostBelievable);
    uint64_t& seen = losses_seen_.at(cause);
    if (total <= seen) continue;
    outbox_.count_loss(observed_.process, kLossNames.at(cause), static_cast<int64_t>(total - seen));
    seen = total;
    observed_.lost_records = true;
  }
}

void TracedProcess::consume(const ProbeMemory::Piece& piece) {
  NameTable& names = names_[piece.writer];
  for (std::string_view bytes = piece.records; !bytes.empty();) {
    const size_t size = dispatch(piece, names, bytes);
    if (size == 0) {
      // The next record can't be found. Dividing by the smallest record size gives an upper bound
      // on the loss.
      outbox_.count_loss(observed_.process, "corrupt",
                         static_cast<int64_t>((bytes.size() + 15) / sizeof(NvtxRecord)));
      observed_.lost_records = true;
      break;
    }
    bytes.remove_prefix(size);
    outbox_.ship_if_full();
  }
  if (!piece.last) return;
  ranges_.end_writer(piece.writer);
  names_.erase(piece.writer);
}

size_t TracedProcess::dispatch(const ProbeMemory::Piece& piece, NameTable& names,
                               std::string_view bytes) {
  switch (static_cast<Kind>(bytes.front())) {
    case Kind::kName:
      return define_name(names, bytes);
    case Kind::kKernel:
      return decode<KernelRecord>(cuda_, names, bytes);
    case Kind::kMetric:
      return decode<MetricRecord>(cuda_, names, bytes);
    case Kind::kMeasured:
      // The first measured kernel changes the process's notes: it shows that this is a counter run.
      status_changed_ = status_changed_ || observed_.kernels == 0;
      return decode<MeasuredRecord>(cuda_, names, bytes);
    case Kind::kMemcpy:
      return decode<MemcpyRecord>(cuda_, names, bytes);
    case Kind::kMemset:
      return decode<MemsetRecord>(cuda_, names, bytes);
    case Kind::kSync:
      return decode<SyncRecord>(cuda_, names, bytes);
    case Kind::kApiCall:
      return decode<ApiCallRecord>(cuda_, names, bytes);
    case Kind::kCallWithStack:
      return decode<CallWithStackRecord>(cuda_, names, bytes);
    case Kind::kFrame:
      return with_record<FrameRecord>(
          bytes, [&](const FrameRecord& frame) { return stacks_ && stacks_->add(frame, names); });
    case Kind::kStack:
      return on_stack(bytes);
    case Kind::kFailedLaunch:
      return decode<FailedLaunchRecord>(cuda_, names, bytes);
    case Kind::kOpenWork:
      return with_record<OpenWorkRecord>(bytes, [&](const OpenWorkRecord& record) {
        if (!is_time(record.since)) return false;
        const bool is_end = record.what >= OpenKind::kEndOfList;
        open_work_.add(record, names.text(record.name),
                       is_end ? kNull : cuda_.physical_device(record.device));
        return true;
      });
    case Kind::kAllocation:
      return decode<AllocationRecord>(cuda_, names, bytes);
    case Kind::kDevice:
      return decode<DeviceRecord>(cuda_, names, bytes);
    case Kind::kContext:
      return decode<ContextRecord>(cuda_, names, bytes);
    case Kind::kPush:
    case Kind::kPop:
    case Kind::kWithdraw:
    case Kind::kMark:
      return with_record<NvtxRecord>(
          bytes, [&](const NvtxRecord& record) { return on_nvtx(piece, names, record); });
    case Kind::kRangeStart:
    case Kind::kRangeEnd:
      return with_record<NvtxSpanRecord>(
          bytes, [&](const NvtxSpanRecord& record) { return on_nvtx_span(piece, names, record); });
    case Kind::kWholeRange:
      return with_record<WholeRangeRecord>(bytes, [&](const WholeRangeRecord& record) {
        if (!is_time(record.start) || !is_time(record.end)) return false;
        ranges_.add_whole({record.start, record.thread, names[record.name], names[record.domain]},
                          record.end);
        return true;
      });
    case Kind::kLabel:
      return with_record<LabelRecord>(bytes, [&](const LabelRecord& record) {
        v1::Label& label = *outbox_.facts().add_labels();
        label.set_process(observed_.process);
        label.set_kind(record.is_stream != 0 ? "stream" : "thread");
        label.set_id(record.id);
        label.set_name(names.text(record.name));
        return true;
      });
    case Kind::kCapture:
      return with_record<CaptureRecord>(bytes, [&](const CaptureRecord& record) {
        if (is_time(record.time)) windows_.cross_capture_edge(record.entered != 0, record.time);
        return is_time(record.time);
      });
    case Kind::kStatus:
      return with_record<StatusRecord>(bytes, [&](const StatusRecord& record) {
        on_status(record, names.text(record.text));
        return true;
      });
  }
  return 0;
}

bool TracedProcess::on_nvtx(const ProbeMemory::Piece& piece, const NameTable& names,
                            const NvtxRecord& record) {
  if (!is_time(record.time)) return false;
  const auto kind = static_cast<Kind>(record.kind);
  if (kind == Kind::kPop) {
    ranges_.pop(piece.writer, record.serial, record.time);
    return true;
  }
  if (kind == Kind::kWithdraw) {
    ranges_.withdraw(piece.writer, record.serial);
    return true;
  }
  RangeTracker::Event event{record.time, piece.thread, names[record.name], names[record.domain]};
  if (kind == Kind::kPush) {
    ranges_.push(piece.writer, record.serial, std::move(event));
  } else {
    ranges_.mark(event);
  }
  return true;
}

bool TracedProcess::on_nvtx_span(const ProbeMemory::Piece& piece, const NameTable& names,
                                 const NvtxSpanRecord& record) {
  if (!is_time(record.time)) return false;
  if (record.kind == Kind::kRangeEnd) {
    ranges_.end(record.id, record.time);
  } else {
    ranges_.start(record.id, {record.time, piece.thread, names[record.name], names[record.domain]});
  }
  return true;
}

size_t TracedProcess::on_stack(std::string_view bytes) {
  size_t size = 0;
  const size_t accepted = with_record<StackRecord>(bytes, [&](const StackRecord& stack) {
    size = sizeof stack + padded(stack.depth * sizeof(FrameId));
    return stacks_ && size <= bytes.size() && stacks_->add(stack, bytes.substr(sizeof stack));
  });
  return accepted != 0 ? size : 0;
}

void TracedProcess::on_status(const StatusRecord& record, const std::string& text) {
  status_changed_ = status_changed_ || record.status != Status::kReplaying;
  switch (record.status) {
    case Status::kCudaInitialised:
      observed_.cuda_initialised = true;
      break;
    case Status::kCuptiLoaded:
      observed_.cupti_version = record.value;
      observed_.cupti_path = text;
      break;
    case Status::kCuptiUnloadable:
      observed_.cupti_unloadable = text;
      break;
    case Status::kCuptiCallFailed:
      if (observed_.cupti_failures.size() < kMostFailuresKept) {
        observed_.cupti_failures.push_back({record.value, text});
      }
      break;
    case Status::kCuptiFatal:
      observed_.cupti_fatal = {record.value, text};
      break;
    case Status::kCuptiClockOffset:
      cuda_.set_clock_offset(record.value);
      break;
    case Status::kDriverVersion:
      observed_.driver_version = record.value;
      break;
    case Status::kTracing:
      observed_.traced = true;
      open_window(std::clamp(record.value, start_asked_at_, run_time_ns()));
      break;
    case Status::kTakenOver:
      observed_.taken_over = text;
      break;
    case Status::kFlushedAtExit:
      observed_.flushed_at_exit = true;
      break;
    case Status::kPytorchFailed:
      observed_.pytorch_failure = text;
      break;
    case Status::kCounting:
      observed_.counters.passes = record.value;
      break;
    case Status::kNotReplaying:
      observed_.counters.sharing = static_cast<Sharing>(record.value);
      break;
    case Status::kSplit:
      observed_.counters.parts = record.value;
      break;
    case Status::kCountersFailed:
      if (!observed_.counters.failure) observed_.counters.failure = {record.value, text};
      break;
    case Status::kTracingInstead:
      observed_.counters.traced_instead = true;
      break;
    case Status::kNoThread:
      observed_.unrecordable = std::string("it could not start one more thread. Raise ") +
                               (record.value != 0 ? "`ulimit -v` or " : "") + "`ulimit -u`";
      break;
    case Status::kRivalRefused:
      observed_.refused_rival = text;
      break;
    case Status::kUnknownPython:
      observed_.stacks.unknown_python = text;
      break;
    case Status::kNoMemoryForStacks:
      observed_.stacks.lacked_memory = true;
      break;
    case Status::kReplaying:
      observed_.counters.replaying = text.empty() ? "" : short_kernel_name(demangle(text));
      break;
  }
}

}  // namespace kernwire::agent

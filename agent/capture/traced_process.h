#pragma once

#include <memory>
#include <unordered_map>

#include "agent/capture/cuda_decoder.h"
#include "agent/capture/open_work.h"
#include "agent/capture/probe_memory.h"
#include "agent/capture/range_tracker.h"
#include "agent/capture/stack_decoder.h"

namespace kernwire::agent {

// One process whose probe has registered: reads its memory, and sends each record where it goes.
class TracedProcess {
 public:
  TracedProcess(std::unique_ptr<ProbeMemory> memory, Outbox& outbox, ProcessEvidence& observed,
                Windows windows, DeviceNumbering numbering);

  ProbeMemory& memory() { return *memory_; }

  // Call it before the probe is given the memory.
  void measure(const CounterRun& counters);
  void name_stacks_with(SymbolFinder& finder);

  // True if more is waiting.
  bool drain();
  // Reads the rest, and ends what is open.
  void finish(int64_t time);

  void set_recording(bool recording);
  // True while recording has been asked for but the probe has not yet switched tracing on.
  bool is_starting() const { return is_starting_; }
  bool is_recorded_at(int64_t time) const { return windows_.keeps_host_event({time, 0}); }
  void request_flush();
  bool flush_pending() const;

  // Whether the probe has reported anything about itself since the last call.
  bool take_status_changed() { return std::exchange(status_changed_, false); }

 private:
  // Opens the recording window, if a start is waiting for the probe.
  void open_window(int64_t time);
  void consume(const ProbeMemory::Piece& piece);
  // The record's size, or 0 if it is malformed.
  size_t dispatch(const ProbeMemory::Piece& piece, NameTable& names, std::string_view bytes);
  bool on_nvtx(const ProbeMemory::Piece& piece, const NameTable& names,
               const probe::NvtxRecord& record);
  bool on_nvtx_span(const ProbeMemory::Piece& piece, const NameTable& names,
                    const probe::NvtxSpanRecord& record);
  size_t on_stack(std::string_view bytes);
  void on_status(const probe::StatusRecord& record, const std::string& text);
  void collect_losses();
  void list_open_work(int64_t now);

  std::unique_ptr<ProbeMemory> memory_;
  Outbox& outbox_;
  ProcessEvidence& observed_;
  Windows windows_;
  CudaDecoder cuda_;
  RangeTracker ranges_;
  OpenWorkLister open_work_;
  std::shared_ptr<StackDecoder> stacks_;  // in a run with stacks
  std::unordered_map<uint32_t, NameTable> names_;
  std::array<uint64_t, probe::kLossCauses> losses_seen_{};
  bool is_starting_ = false;
  int64_t start_asked_at_ = 0;
  bool status_changed_ = false;
};

}  // namespace kernwire::agent

#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "agent/capture/probe_names.h"
#include "agent/delivery/outbox.h"
#include "agent/diagnosis/process_evidence.h"
#include "agent/host/symbol_finder.h"
#include "common/records/stack_table.h"

namespace kernwire::agent {

// Turns one process's frames and stacks into facts. A stack keeps the probe's number, so calls need
// not wait for it. It is added once all its frames have names, which may be after the process has
// ended. Until then, the finder keeps the decoder alive.
class StackDecoder : public std::enable_shared_from_this<StackDecoder> {
 public:
  StackDecoder(Outbox& outbox, SymbolFinder& finder, ProcessEvidence& observed)
      : outbox_(outbox), finder_(finder), observed_(observed), table_(observed.process) {}

  // Both return false if the probe could not have sent it.
  bool add(const probe::FrameRecord& frame, const NameTable& names);
  bool add(const probe::StackRecord& stack, std::string_view frame_ids);

 private:
  struct WaitingStack {
    int64_t number;
    int64_t forward;
    std::vector<probe::FrameId> frames;
  };

  void name_native_frame(size_t index, const std::string& library,
                         const std::vector<SourcePlace>& places);
  void add_finished_stacks();

  Outbox& outbox_;
  SymbolFinder& finder_;
  ProcessEvidence& observed_;
  StackTable table_;
  // The symbols of each of the probe's frames: several with inlining, and none until it is named.
  std::vector<std::vector<int64_t>> symbols_;
  std::deque<WaitingStack> waiting_;
  size_t stacks_ = 0;
  size_t frames_in_stacks_ = 0;
};

}  // namespace kernwire::agent

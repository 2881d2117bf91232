#pragma once

#include "common/import/formats/kineto_gpu.h"
#include "common/import/formats/spilled.h"

namespace kernwire::readers {

// Gives each API call of a PyTorch trace the Python stack in which it was made. A trace lists
// frames, operators and calls in any order, so they are only matched at its end. A trace that turns
// out to have no frames is left as it was written.
class KinetoStacks {
 public:
  // Something that happened on a thread. Of those that begin together, earlier kinds come first.
  struct Clue {
    enum class Kind : int64_t {
      kFrame,
      kCallStack,  // an operator that states its whole stack
      kBackward,   // an operator of the backward pass
      kForward,    // an operator that may have made a node of the autograd graph
      kFlowStart,  // these two lead from a forward operator to its backward one
      kFlowEnd,
      kCall,
    };

    bool operator<(const Clue& other) const {
      return std::tie(thread.process, span.start, kind, other.span.duration) <
             std::tie(other.thread.process, other.span.start, other.kind, span.duration);
    }

    Kind kind = Kind::kFrame;
    ThreadKey thread;
    Span span;
    const Name* text = nullptr;  // a frame, a whole stack or a call's name
    int64_t number = kNull;      // a sequence number, a flow's id or a call's correlation
    int64_t result = kNull;      // of a call
  };

  explicit KinetoStacks(SourceWriter& writer) : writer_(writer) {}

  void add_frame(const Range& frame);
  void add_operator(const KinetoEvent& event, ThreadKey thread);
  // One end of an arrow from a forward operator to a backward one.
  void add_flow(const KinetoEvent& event, ThreadKey thread);
  // Call it once the writer has all the calls.
  void finish();

 private:
  void add(const Clue& clue);

  SourceWriter& writer_;
  SpilledList<Clue> clues_;
  bool has_frames_ = false;
};

}  // namespace kernwire::readers

// An instrument is a source of records that works from CUPTI's callbacks.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/probe/cupti_api.h"

namespace kernwire::probe {

class Link;
class RecentStacks;

struct Callback {
  CUpti_CallbackDomain domain;
  CUpti_CallbackId id;
};

struct WantedCallback : Callback {
  // The user is told if CUPTI refuses it. Leave it false for calls that some releases lack.
  bool is_required = false;
};

// An instrument is never destroyed. Any thread may call it, and several at once. Its exceptions are
// caught and ignored.
class Instrument {
 public:
  virtual ~Instrument() = default;

  // Asked once. The instrument gets these callbacks and no others.
  virtual std::vector<WantedCallback> callbacks() const = 0;
  // `data` is CUPTI's structure for that domain.
  virtual void on_callback(Callback callback, const void* data) = 0;

  // Asked ten times a second. While it is false, the instrument's callbacks are off and cost
  // nothing. So it may see the entry of a call without its exit, or the reverse.
  virtual bool is_listening() const { return true; }
  // Called when CUPTI has recorded a failed API call, even while the instrument is not listening.
  virtual void on_failure_recorded() {}
  // The program is exiting, or CUPTI has died. The instrument must not call CUPTI again.
  virtual void stop() {}
};

// What an instrument may ask of the tracer.
class Tracing {
 public:
  // The calling thread is about to enter a capture range: what it launches next must be traced.
  virtual void start_for_capture_range() = 0;
  // Only from an API callback. It is too slow for a call that a program makes often.
  virtual void flush_finished_work() = 0;
  // Leaves kernels out of the trace. Call it only while the instruments are being made.
  virtual void hand_over_kernels() = 0;
  // Undoes that, and starts tracing.
  virtual void take_back_kernels() = 0;
  virtual bool traces_kernels() const = 0;
  // Each call's record gets the stack that this has for its correlation. Call it only while the
  // instruments are being made.
  virtual void give_calls_stacks(const RecentStacks& by_correlation) = 0;

 protected:
  ~Tracing() = default;
};

// The objects that these refer to are never destroyed.
struct ProbeParts {
  Link& link;
  const CuptiApi& cupti;
  const std::string& cupti_path;
  Tracing& tracing;
};

// Each NAME.cc that CMakeLists.txt lists defines one of these as make_NAME. It returns null if
// this run doesn't need the instrument. The driver is still starting, so it must not call CUDA.
using MakeInstrument = std::unique_ptr<Instrument>(const ProbeParts& parts);

// Those that this run needs, in the order of that list.
std::vector<std::unique_ptr<Instrument>> make_instruments(const ProbeParts& parts);

}  // namespace kernwire::probe

#pragma once

#include <optional>
#include <vector>

#include "agent/capture/yield.h"
#include "agent/diagnosis/notes.h"
#include "agent/inspector.h"

namespace kernwire::agent {

struct RunEnd {
  std::optional<int> exit_code;
  bool timed_out = false;
  bool cancelled = false;
  bool process_missed = false;  // and another note says why
  int64_t largest_clock_step = 0;
  std::vector<pid_t> left_running;
  bool ranks_skipped = false;
};

struct RunEvidence {
  const v1::RunSpec& run;
  const SpawnOptions& program;
  std::vector<const Yield*> yields;
  const RunEnd& end;
  const Inspector& inspector;
};

// The notes on a finished run as a whole. With those on its processes, they always give a cause
// when no kernel was recorded.
std::vector<v1::Note> diagnose_run(const RunEvidence& evidence);

}  // namespace kernwire::agent

#pragma once

#include <optional>
#include <vector>

#include "agent/diagnosis/notes.h"
#include "agent/diagnosis/process_evidence.h"
#include "agent/host/inspector.h"

namespace kernwire::agent {

struct RunEnd {
  // Whether the program ended because the run was asked to stop. A program that catches the signal
  // and exits with its own status does not count, since it may have failed.
  bool was_stopped() const {
    return !timed_out && (ended_by_cancel || (cancelled && !exit_code) ||
                          (stop_signal != 0 && exit_code == 128 + stop_signal));
  }

  std::optional<int> exit_code;
  bool timed_out = false;
  bool cancelled = false;
  bool ended_by_cancel = false;  // false if it had ended before the cancel
  int stop_signal = 0;
  bool process_missed = false;  // one went unrecorded, and another note says why
  int64_t largest_clock_step = 0;
  std::vector<pid_t> left_running;
  bool ranks_skipped = false;
};

struct RunEvidence {
  const v1::RunSpec& run;
  const SpawnOptions& program;
  std::vector<const ProcessEvidence*> by_process;
  const RunEnd& end;
  const Inspector& inspector;
};

// The notes on a finished run as a whole. With those on its processes, they always give a cause
// when no kernel was recorded.
std::vector<v1::Note> diagnose_run(const RunEvidence& evidence);

}  // namespace kernwire::agent

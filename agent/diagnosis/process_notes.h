#pragma once

#include <vector>

#include "agent/diagnosis/notes.h"
#include "agent/diagnosis/process_evidence.h"
#include "common/os/host.h"

namespace kernwire::agent {

// The notes that one process's evidence supports so far. A later call returns these and perhaps
// more.
std::vector<v1::Note> diagnose_process(const ProcessEvidence& observed);

// A note for a process whose variables ask for a legacy log that the run will not write. That
// happens when they were set inside the run, and are not in its `initial` environment.
std::optional<v1::Note> unmet_log_note(const v1::RunSpec& run, const Environment& initial,
                                       const Environment& environment);

}  // namespace kernwire::agent

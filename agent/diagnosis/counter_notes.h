// The notes of a run with `--counters`. They always give a cause when no counter was collected
// from a program that launched kernels.
#pragma once

#include <optional>
#include <vector>

#include "agent/diagnosis/notes.h"
#include "agent/diagnosis/process_evidence.h"

namespace kernwire::agent {

// How many launches of each kernel to measure. Empty for all.
std::optional<uint64_t> launches_to_measure(const v1::CounterRequest& request);

v1::Note refused_counters_note(const std::string& reason);
v1::Note counter_failure_note(int64_t process, const CuptiFailure& failure);
std::vector<v1::Note> diagnose_process_counters(const ProcessEvidence& observed);
std::vector<v1::Note> diagnose_run_counters(const v1::CounterRequest& request,
                                            const std::vector<const ProcessEvidence*>& by_process);

}  // namespace kernwire::agent

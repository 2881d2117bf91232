#pragma once

#include <optional>

#include "agent/diagnosis/notes.h"
#include "agent/diagnosis/process_evidence.h"

namespace kernwire::agent {

// Such as cudaErrorInvalidConfiguration or CUDA_ERROR_INVALID_VALUE.
std::string name_of(const CudaError& error);

std::optional<v1::Note> failed_launches_note(const ProcessEvidence& observed);

}  // namespace kernwire::agent

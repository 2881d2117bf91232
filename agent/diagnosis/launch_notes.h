#pragma once

#include <optional>

#include "agent/capture/yield.h"
#include "agent/diagnosis/notes.h"

namespace kernwire::agent {

constexpr const char* kLaunchesFailed = "launches_failed";

// Such as cudaErrorInvalidConfiguration or CUDA_ERROR_INVALID_VALUE.
std::string name_of(const CudaError& error);

std::optional<v1::Note> failed_launches_note(const Yield& yield);

}  // namespace kernwire::agent

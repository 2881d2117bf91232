#pragma once

#include <optional>

#include "agent/diagnosis/notes.h"
#include "agent/diagnosis/process_evidence.h"

namespace kernwire::agent {

// What the stacks of `run --stacks` lack.
std::optional<v1::Note> partial_stacks_note(const ProcessEvidence& observed);

}  // namespace kernwire::agent

#pragma once

#include <vector>

#include "agent/capture/yield.h"
#include "agent/diagnosis/notes.h"

namespace kernwire::agent {

// What one process's evidence shows so far. A later call only adds to an earlier one.
std::vector<v1::Note> diagnose_process(const Yield& yield);

}  // namespace kernwire::agent

#pragma once

#include "cli/print/narrative.h"

namespace kernwire::cli {

// Shows where the GPUs' time went. A few GPUs get a bar each. Many get one bar for all of them, and
// one for the most idle.
void print_time_bars(Narrative& out, const Table& utilization);

}  // namespace kernwire::cli

#pragma once

#include "cli/print/narrative.h"

namespace kernwire::cli {

// Where the GPUs' time went: a bar for each of a few, or else for all together and the most idle.
void print_time_bars(Narrative& out, const Table& utilization);

}  // namespace kernwire::cli

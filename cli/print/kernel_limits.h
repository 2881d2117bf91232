// The sections that say what holds a kernel back, as people read them.
#pragma once

#include "cli/print/narrative.h"

namespace kernwire::cli {

// A table of the section `counters`, and words for its first `explained` kernels.
void print_counters(Narrative& out, const Table& counters, size_t explained);
// The same, with words for only a few.
void print_counters_at_a_glance(Narrative& out, const Table& counters);
// Says the notes without which some section would mislead: that its kernels are a sample, or why
// it has no counters.
void say_counter_notes(const Table& notes, bool wants_counters);

void print_occupancy(Narrative& out, Table occupancy);
void print_roofline(Narrative& out, const Table& roofline);

}  // namespace kernwire::cli

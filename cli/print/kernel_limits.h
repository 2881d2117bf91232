// The sections that say what holds a kernel back, as people read them.
#pragma once

#include "cli/print/narrative.h"

namespace kernwire::cli {

// Prints the section `counters` as a table, and explains its first `explained` kernels in words.
void print_counters(Narrative& out, const Table& counters, size_t explained);
// The same, but explains only the first few kernels.
void print_counters_at_a_glance(Narrative& out, const Table& counters);
// Prints the notes that a reader needs to avoid being misled: that the kernels are only a sample,
// or why there are no counters.
void say_counter_notes(const Table& notes, bool wants_counters);

void print_occupancy(Narrative& out, Table occupancy);
void print_roofline(Narrative& out, const Table& roofline);

}  // namespace kernwire::cli

// The report sections that people read as sentences, bars or a tree.
#pragma once

#include "cli/print/narrative.h"

namespace kernwire::cli {

// Any section. Rows past `limit` are left out, and said to be; with none given, a long tree or list
// of steps is cut to what matters.
void print_section(Narrative& out, const Table& table, std::optional<size_t> limit);

// For the default report: a few lines, however many GPUs and ranks there are.
void print_bars_at_a_glance(Narrative& out, const Table& utilization);
void print_steps_at_a_glance(Narrative& out, const Table& step_summary);

// Says that advice leaves start-up out, where that is much of the time.
void print_start_up(Narrative& out, const Table& start_up);

// Why a section may have no rows.
std::string explain_empty_section(const std::string& name);

}  // namespace kernwire::cli

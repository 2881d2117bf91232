// A report's sections as people read them. Most are tables, and some are sentences or a tree.
#pragma once

#include "cli/print/narrative.h"

namespace kernwire::cli {

// With `may_condense`, a long tree or list of steps is cut to what matters.
void print_section(Narrative& out, const Table& table, bool may_condense);

// Says how to see the rest, if a limit cut the table.
void print_rows_left_out(Narrative& out, const Table& table);

// Says that advice leaves start-up out, where that is much of the time.
void print_start_up(Narrative& out, const Table& start_up);

// A sentence that says why the table may be empty.
std::string explain_empty_section(const Table& table);

}  // namespace kernwire::cli

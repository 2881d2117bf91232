#pragma once

#include "cli/print/table_writer.h"

namespace kernwire::cli {

constexpr size_t kChangesShown = 10;

// The tables of a diff as people read them: the verdict, the totals, and up to `limit` of the
// kernels and of the ranges that changed (0 for all of them, changed or not).
void print_diff(const std::vector<Table>& tables, Format format, bool colour, size_t limit,
                const Sink& sink);

// Throws Error if the collector sent none of this name.
const Table& diff_table(const std::vector<Table>& tables, const std::string& name);

}  // namespace kernwire::cli

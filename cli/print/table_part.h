// Reads the parts in which the collector sends a result, whether they hold rows or columns.
#pragma once

#include "cli/print/table.h"
#include "kernwire/v1/table.pb.h"

namespace kernwire::cli {

// Throws Error unless the column holds a value for each row.
void require_whole(const v1::Column& column, int rows);

// How many rows the part's `values` hold. Throws Error unless they all hold that many.
int rows_in_values(const v1::TablePart& part);

inline bool is_null(const v1::Column& column, int row) {
  return !column.nulls().empty() && column.nulls()[row] != 0;
}

// The cell for one entry of the column's `texts`.
Cell text_cell(const v1::Column& column, int index);
Cell cell_at(const v1::Column& column, int row);

std::vector<Row> rows_of(const v1::TablePart& part);

// Adds the part's rows to the last table, or starts a new table if the part begins one.
void add_part(std::vector<Table>& tables, const v1::TablePart& part);
// The same for a report, whose tables are sections.
void add_section_part(std::vector<Table>& tables, const v1::TablePart& part);

}  // namespace kernwire::cli

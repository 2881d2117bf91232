#pragma once

#include "cli/print/table.h"
#include "common/reports/section.h"

namespace kernwire::cli {

// How people see a column: as its section's header says, or else as its name suggests.
class ColumnStyle {
 public:
  ColumnStyle(const Table& table, std::string column, size_t longest_text);

  const std::string& heading() const { return heading_; }
  // The cell with its unit. A number comes back as a Decimal, so that it is still aligned as a
  // number.
  Cell with_unit(const Cell& cell) const;

 private:
  std::string column_;
  size_t longest_text_;
  std::string heading_;
  Unit unit_;
};

// The columns that the section's header lists, without the optional ones that have no value. If
// there is no such list, every column that people need.
Words shown_columns(const Table& table);
Words without(Words columns, const Words& unwanted);

// To at most `longest` bytes, the last character being "…".
std::string shortened(std::string text, size_t longest);
// "2026-03-01 14:05:09", in the user's time zone.
std::string local_time(int64_t nanoseconds);

}  // namespace kernwire::cli

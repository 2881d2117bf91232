// Cells and numbers of text logs, as profilers write them and as spreadsheets save them again.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kernwire::readers {

struct Cells {
  std::vector<std::string> values;  // trimmed
  bool open_quote = false;          // the line ended inside a quoted cell
};

Cells split_cells(std::string_view line, char separator);

// Lower-case letters and digits alone, so that "Grid X" and "grid_x" are one name.
std::string name_key(std::string_view name);
// A line of one cell, without the quotes and the empty cells that a spreadsheet gives it.
std::string_view without_padding(std::string_view line);
// "HtoD" and the like, from any letter case. Empty for anything else.
std::string copy_direction(std::string_view text);

// The line that names a table's columns.
struct ColumnLine {
  char separator = ',';
  std::vector<std::string> names;
  std::vector<std::string> keys;

  // Empty unless the line has a cell for each of the `required` keys.
  static std::optional<ColumnLine> parse(std::string_view line,
                                         std::initializer_list<std::string_view> required);
  // The row's cell in this column. Empty if either lacks it.
  std::string_view cell(const Cells& row, std::string_view key) const;
  bool has(std::string_view key) const;
  // The number of columns, up to the last one that has a name.
  size_t named_columns() const;
};

// These are empty unless the whole text is such a number. The decimal mark is a point or a comma.
std::optional<long double> parse_decimal(std::string_view typed);
// Not negative. Multiplied by `unit` and rounded, which is exact to 18 digits.
std::optional<int64_t> parse_scaled(std::string_view text, int64_t unit);
std::optional<int64_t> parse_count(std::string_view text);

}  // namespace kernwire::readers

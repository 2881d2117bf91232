#include "cli/print/table_part.h"

#include <algorithm>

#include "cli/print/sections.h"
#include "common/os/error.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

int size_of(const v1::Column& column) {
  return column.type() == v1::Column::REAL ? column.reals_size() : column.integers_size();
}

bool has_texts(const v1::Column& column) {
  return column.type() == v1::Column::TEXT || column.type() == v1::Column::DECIMAL;
}

Cell to_cell(const v1::Value& value) {
  if (value.has_integer()) return value.integer();
  if (value.has_real()) return value.real();
  if (value.has_text()) return value.text();
  if (value.has_boolean()) return value.boolean();
  if (value.has_decimal()) return Decimal{value.decimal()};
  return {};
}

}  // namespace

void require_whole(const v1::Column& column, int rows) {
  bool is_whole =
      size_of(column) == rows && (column.nulls().empty() || std::ssize(column.nulls()) == rows);
  for (int row = 0; is_whole && has_texts(column) && row < rows; ++row) {
    is_whole = is_null(column, row) ||
               (column.integers(row) >= 0 && column.integers(row) < column.texts_size());
  }
  if (!is_whole) {
    throw Error(ErrorCode::kInternal, "the collector sent a damaged column " + column.name());
  }
}

int rows_in_values(const v1::TablePart& part) {
  const int rows = part.values().empty() ? 0 : size_of(part.values(0));
  for (const v1::Column& column : part.values()) require_whole(column, rows);
  return rows;
}

Cell text_cell(const v1::Column& column, int index) {
  const std::string& text = column.texts(index);
  if (column.type() == v1::Column::TEXT) return text;
  const auto integer = parse_integer(text);
  return integer ? Cell(*integer) : Decimal{text};
}

Cell cell_at(const v1::Column& column, int row) {
  if (is_null(column, row)) return {};
  if (column.type() == v1::Column::REAL) return column.reals(row);
  if (column.type() == v1::Column::BOOLEAN) return column.integers(row) != 0;
  if (has_texts(column)) return text_cell(column, static_cast<int>(column.integers(row)));
  return column.integers(row);
}

std::vector<Row> rows_of(const v1::TablePart& part) {
  std::vector<Row> rows(rows_in_values(part));
  for (int row = 0; row < std::ssize(rows); ++row) {
    rows[row].reserve(part.values_size());
    for (const v1::Column& column : part.values()) rows[row].push_back(cell_at(column, row));
  }
  for (const v1::Row& row : part.rows()) {
    std::ranges::transform(row.values(), std::back_inserter(rows.emplace_back()), to_cell);
  }
  return rows;
}

void add_part(std::vector<Table>& tables, const v1::TablePart& part) {
  if (tables.empty() || !part.columns().empty()) {
    tables.push_back(
        {.name = part.name(), .columns = {part.columns().begin(), part.columns().end()}});
  }
  std::ranges::move(rows_of(part), std::back_inserter(tables.back().rows));
  if (part.has_rows_left_out()) tables.back().rows_left_out = part.rows_left_out();
}

void add_section_part(std::vector<Table>& tables, const v1::TablePart& part) {
  add_part(tables, part);
  tables.back().section = known_sections().find(tables.back().name);
}

}  // namespace kernwire::cli

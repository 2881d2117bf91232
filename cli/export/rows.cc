#include "cli/export/rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/print/table_part.h"

namespace kernwire::cli {

Field::Field(const v1::ExportPart& part, const v1::Column& column) : column_(&column) {
  require_whole(column, rows_of(part));
}

Field::Field(const v1::ExportPart& part, std::string_view name) {
  const auto found = std::ranges::find(part.columns(), name, &v1::Column::name);
  if (found != part.columns().end()) *this = Field(part, *found);
}

std::string in_microseconds(int64_t nanoseconds) {
  return fmt::format("{}{}.{:03}", nanoseconds < 0 ? "-" : "", std::abs(nanoseconds / 1000),
                     std::abs(nanoseconds % 1000));
}

}  // namespace kernwire::cli

#include "server/store/sql_database.h"

#include <fmt/format.h>

namespace kernwire::server {

bool SqlDatabase::Row::is_null(int column) const {
  const auto* number = std::get_if<std::optional<int64_t>>(&values.at(column));
  return number != nullptr && !*number;
}

std::optional<int64_t> SqlDatabase::Row::integer_or_null(int column) const {
  const auto* number = std::get_if<std::optional<int64_t>>(&values.at(column));
  return number != nullptr ? *number : std::nullopt;
}

std::string SqlDatabase::Row::text(int column) const {
  if (const auto* blob = std::get_if<Blob>(&values.at(column))) return blob->bytes;
  const auto* text = std::get_if<std::string>(&values.at(column));
  return text != nullptr ? *text : "";
}

void SqlDatabase::insert(std::string_view table, const std::vector<Values>& rows,
                         std::string_view clause) {
  constexpr size_t kRowsPerStatement = 200;
  for (size_t first = 0; first < rows.size(); first += kRowsPerStatement) {
    const size_t count = std::min(kRowsPerStatement, rows.size() - first);
    Values parameters;
    for (size_t i = first; i < first + count; ++i)
      parameters.insert(parameters.end(), rows[i].begin(), rows[i].end());
    const std::string row =
        fmt::format("({})", fmt::join(std::string(rows.front().size(), '?'), ","));
    execute(fmt::format("INSERT INTO {} VALUES {} {}", table,
                        fmt::join(std::vector(count, row), ","), clause),
            parameters, [](const Row&) {});
  }
}

}  // namespace kernwire::server

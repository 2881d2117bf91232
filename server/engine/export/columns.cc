#include "server/engine/columns.h"
#include "common/os/error.h"
#include "server/engine/export/forms.h"

namespace kernwire::engine {
namespace {

constexpr size_t kPartTextBytes = 4 << 20;

v1::Column::Type type_of(const Database::Column& column) {
  switch (column.type) {
    case DUCKDB_TYPE_BIGINT:
      return v1::Column::INTEGER;
    case DUCKDB_TYPE_BOOLEAN:
      return v1::Column::BOOLEAN;
    case DUCKDB_TYPE_DOUBLE:
      return v1::Column::REAL;
    case DUCKDB_TYPE_VARCHAR:
      return v1::Column::TEXT;
    default:
      throw Error(ErrorCode::kInternal, "an export cannot carry the type of " + column.name);
  }
}

v1::ExportPart empty_part(const std::string& table, const std::vector<Database::Column>& columns) {
  v1::ExportPart part;
  part.set_table(table);
  for (const Database::Column& source : columns) {
    v1::Column& column = *part.add_columns();
    column.set_name(source.name);
    column.set_type(type_of(source));
  }
  return part;
}

void send_rows(const v1::ExportPart& empty, duckdb_data_chunk chunk, idx_t first, idx_t end,
               const ExportSink& emit) {
  v1::ExportPart part = empty;
  part.set_rows(end - first);
  size_t bytes = 0;
  for (int i = 0; i < part.columns_size(); ++i)
    bytes +=
        fill_column(*part.mutable_columns(i), duckdb_data_chunk_get_vector(chunk, i), first, end);
  if (bytes <= kPartTextBytes || part.rows() == 1) return emit(part);
  part = {};
  send_rows(empty, chunk, first, (first + end) / 2, emit);
  send_rows(empty, chunk, (first + end) / 2, end, emit);
}

}  // namespace

void send_columns(Database& database, const std::string& table, const std::string& sql,
                  const ExportSink& emit) {
  bool has_rows = false;
  const auto columns = database.stream(sql, [&](const auto& found, duckdb_data_chunk chunk) {
    has_rows = true;
    send_rows(empty_part(table, found), chunk, 0, duckdb_data_chunk_get_size(chunk), emit);
  });
  if (has_rows) return;
  v1::ExportPart part = empty_part(table, columns);
  emit(part);
}

}  // namespace kernwire::engine

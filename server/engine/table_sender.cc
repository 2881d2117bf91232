#include "server/engine/table_sender.h"

#include <fmt/format.h>

#include "common/os/error.h"
#include "common/text/text.h"
#include "server/engine/columns.h"

namespace kernwire::engine {
namespace {

constexpr size_t kPartBytes = 1 << 20;
constexpr size_t kMaxRowBytes = 16 << 20;

struct Conversion {
  v1::Column::Type type;
  const char* cast;
};

Conversion conversion_of(duckdb_type type) {
  switch (type) {
    case DUCKDB_TYPE_BOOLEAN:
      return {v1::Column::BOOLEAN, ""};
    case DUCKDB_TYPE_DOUBLE:
      return {v1::Column::REAL, ""};
    case DUCKDB_TYPE_FLOAT:  // otherwise 0.1 would gain digits
      return {v1::Column::REAL, "::VARCHAR::DOUBLE"};
    case DUCKDB_TYPE_TINYINT:
    case DUCKDB_TYPE_SMALLINT:
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_BIGINT:
    case DUCKDB_TYPE_UTINYINT:
    case DUCKDB_TYPE_USMALLINT:
    case DUCKDB_TYPE_UINTEGER:
      return {v1::Column::INTEGER, "::BIGINT"};
    case DUCKDB_TYPE_HUGEINT:
    case DUCKDB_TYPE_UBIGINT:
    case DUCKDB_TYPE_UHUGEINT:
    case DUCKDB_TYPE_DECIMAL:
      return {v1::Column::DECIMAL, "::VARCHAR"};
    default:  // DuckDB's own cast is the one way to have text for every type, nested ones too
      return {v1::Column::TEXT, "::VARCHAR"};
  }
}

bool has_texts(v1::Column::Type type) {
  return type == v1::Column::TEXT || type == v1::Column::DECIMAL;
}

void tidy_texts(v1::Column& column) {
  for (std::string& text : *column.mutable_texts()) {
    if (column.type() == v1::Column::TEXT) {
      text = valid_utf8(text);
    } else if (const size_t at = text.starts_with('-') ? 1 : 0; text[at] == '.') {
      text.insert(at, 1, '0');  // DuckDB writes .5 and -.5
    }
  }
}

void set_value(v1::Value& value, const v1::Column& column, int row) {
  if (!column.nulls().empty() && column.nulls()[row] != 0) return;
  if (column.type() == v1::Column::REAL) return value.set_real(column.reals(row));
  if (column.type() == v1::Column::INTEGER) return value.set_integer(column.integers(row));
  if (column.type() == v1::Column::BOOLEAN) return value.set_boolean(column.integers(row) != 0);
  const std::string& text = column.texts(static_cast<int>(column.integers(row)));
  if (column.type() == v1::Column::TEXT) return value.set_text(text);
  const auto integer = parse_integer(text);
  integer ? value.set_integer(*integer) : value.set_decimal(text);
}

void turn_into_rows(v1::TablePart& part, int rows) {
  for (int at = 0; at < rows; ++at) {
    v1::Row& row = *part.add_rows();
    for (const v1::Column& column : part.values()) set_value(*row.add_values(), column, at);
  }
  part.clear_values();
}

std::vector<size_t> row_sizes(duckdb_data_chunk chunk, const std::vector<v1::Column::Type>& types) {
  std::vector<size_t> sizes(duckdb_data_chunk_get_size(chunk), sizeof(int64_t) * types.size());
  for (idx_t i = 0; i < types.size(); ++i) {
    if (!has_texts(types[i])) continue;
    duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, i);
    const auto* texts = static_cast<const duckdb_string_t*>(duckdb_vector_get_data(vector));
    const uint64_t* validity = duckdb_vector_get_validity(vector);
    for (idx_t row = 0; row < sizes.size(); ++row) {
      if (is_valid(validity, row)) sizes[row] += text_of(texts[row]).size();
    }
  }
  return sizes;
}

}  // namespace

TableSender::TableSender(const internal::Statement& statement,
                         const std::vector<Database::Column>& columns, TableSink emit)
    : statement_(statement), emit_(std::move(emit)) {
  part_.set_name(statement.name());
  std::vector<std::string> values;
  for (const Database::Column& column : columns) {
    const Conversion conversion = conversion_of(column.type);
    part_.add_columns(valid_utf8(column.name));
    types_.push_back(conversion.type);
    values.push_back(fmt::format("#{}{}", types_.size(), conversion.cast));
  }
  sql_ =
      fmt::format("SELECT {} FROM query({})", fmt::join(values, ", "), sql_text(statement.sql()));
}

void TableSender::add(duckdb_data_chunk chunk) {
  const uint64_t limit = statement_.limit() > 0 ? statement_.limit() : UINT64_MAX;
  const idx_t wanted =
      std::min(duckdb_data_chunk_get_size(chunk), limit - std::min(limit, rows_seen_));
  rows_seen_ += duckdb_data_chunk_get_size(chunk);
  if (wanted == 0) return;
  const std::vector<size_t> sizes = row_sizes(chunk, types_);
  size_t bytes = 0;
  for (idx_t first = 0, row = 0; row < wanted; ++row) {
    if (sizes[row] > kMaxRowBytes) {
      throw Error(ErrorCode::kInvalid, "a row of the result is larger than the limit of 16 MiB.");
    }
    bytes += sizes[row];
    if (bytes < kPartBytes && row + 1 < wanted) continue;
    add_part(chunk, first, row + 1);
    first = row + 1;
    bytes = 0;
  }
}

void TableSender::add_part(duckdb_data_chunk chunk, idx_t first, idx_t end) {
  if (!part_.values().empty() || !part_.rows().empty()) {
    emit_(part_);
    part_.Clear();
  }
  for (idx_t i = 0; i < types_.size(); ++i) {
    v1::Column& column = *part_.add_values();
    column.set_type(types_[i]);
    fill_column(column, duckdb_data_chunk_get_vector(chunk, i), first, end);
    tidy_texts(column);
  }
  if (!statement_.by_column()) turn_into_rows(part_, static_cast<int>(end - first));
}

void TableSender::finish(bool has_seen_all) {
  if (statement_.limit() > 0 && rows_seen_ > statement_.limit())
    part_.set_rows_left_out(has_seen_all ? rows_seen_ - statement_.limit() : 0);
  emit_(part_);
}

}  // namespace kernwire::engine

#include "server/engine/derive/sql_tables.h"

#include <fmt/format.h>

#include <cmath>

#include "common/os/error.h"

namespace kernwire::engine::derive {
namespace {

// Fills a table a chunk at a time. Each row's values are put in the order of its columns.
class ChunkWriter {
 public:
  ChunkWriter(Database& database, const std::string& table) {
    check(duckdb_appender_create(database.connection(), "derived", table.c_str(), &appender_));
    std::vector<duckdb_logical_type> types(duckdb_appender_column_count(appender_));
    for (idx_t i = 0; i < types.size(); ++i) types[i] = duckdb_appender_column_type(appender_, i);
    chunk_ = duckdb_create_data_chunk(types.data(), types.size());
    columns_.resize(types.size());
    for (duckdb_logical_type& type : types) duckdb_destroy_logical_type(&type);
    begin_chunk();
  }
  ChunkWriter(const ChunkWriter&) = delete;
  ~ChunkWriter() {
    duckdb_destroy_data_chunk(&chunk_);
    duckdb_appender_destroy(&appender_);
  }

  template <typename Value>
  void put(Value value, bool is_null) {
    if (is_null) return put_null();
    static_cast<Value*>(columns_[column_++].values)[row_] = value;
  }
  void put_integer(int64_t value) { put(value, value == kNone); }
  // The text must last until finish().
  void put_text(const std::string* text) {
    if (text == nullptr) return put_null();
    Column& column = columns_[column_++];
    auto* values = static_cast<duckdb_string_t*>(column.values);
    // DuckDB checks and copies each text that it is given, and most are the same as the last.
    if (text == column.last_text) {
      values[row_] = values[column.last_text_row];
      return;
    }
    duckdb_vector_assign_string_element_len(column.vector, row_, text->data(), text->size());
    column.last_text = text;
    column.last_text_row = row_;
  }
  void end_row() {
    column_ = 0;
    if (++row_ == duckdb_vector_size()) end_chunk();
  }
  void finish() {
    end_chunk();
    check(duckdb_appender_flush(appender_));
  }

 private:
  struct Column {
    duckdb_vector vector;
    void* values;
    const std::string* last_text = nullptr;
    idx_t last_text_row = 0;
  };

  void put_null() {
    duckdb_vector vector = columns_[column_++].vector;
    duckdb_vector_ensure_validity_writable(vector);
    duckdb_validity_set_row_invalid(duckdb_vector_get_validity(vector), row_);
  }
  void begin_chunk() {
    duckdb_data_chunk_reset(chunk_);
    for (idx_t i = 0; i < columns_.size(); ++i) {
      duckdb_vector vector = duckdb_data_chunk_get_vector(chunk_, i);
      columns_[i] = {vector, duckdb_vector_get_data(vector)};
    }
  }
  void end_chunk() {
    duckdb_data_chunk_set_size(chunk_, std::exchange(row_, 0));
    check(duckdb_append_data_chunk(appender_, chunk_));
    begin_chunk();
  }
  void check(duckdb_state state) const {
    if (state != DuckDBSuccess) throw Error(ErrorCode::kInvalid, duckdb_appender_error(appender_));
  }

  duckdb_appender appender_ = nullptr;
  duckdb_data_chunk chunk_ = nullptr;
  std::vector<Column> columns_;
  idx_t row_ = 0;
  size_t column_ = 0;
};

void put_figures(ChunkWriter& writer, const Histogram& histogram, bool is_exact) {
  const bool is_empty = histogram.count == 0;
  writer.put_integer(histogram.count);
  writer.put_integer(histogram.total);
  writer.put(is_empty ? 0 : histogram.mean(), is_empty);
  writer.put(is_empty ? 0 : histogram.median(is_exact), is_empty);
  writer.put_integer(histogram.least);
  writer.put_integer(histogram.most);
  writer.put(histogram.count < 2
                 ? 0
                 : std::sqrt(histogram.squares / static_cast<double>(histogram.count - 1)),
             is_empty);
}

void append_tally(Database& database, const Session& session, const Tally& tally,
                  const Texts& texts) {
  const Layout& layout = tally.layout();
  ChunkWriter writer(database, layout.name);
  for (size_t row = 0, rows = tally.size(); row < rows; ++row) {
    const int64_t* cells = tally.row(row);
    writer.put_text(&session.id);
    if (layout.rows != Layout::kBySession) {
      const Process& process = session.processes.at(cells[0]);
      writer.put_integer(cells[0]);
      writer.put_text(&process.host);
      writer.put_integer(process.rank);
    }
    for (size_t i = 1; i < layout.columns.size(); ++i) {
      const Layout::Type type = layout.columns[i].type;
      if (type == Layout::Type::kText)
        writer.put_text(cells[i] == kNone ? nullptr : &texts.at(cells[i]));
      if (type == Layout::Type::kFlag) writer.put(cells[i] == 1, false);
      if (type == Layout::Type::kInteger) writer.put_integer(cells[i]);
    }
    for (const Histogram& histogram : tally.histograms(row))
      put_figures(writer, histogram, session.is_exact);
    writer.end_row();
  }
  writer.finish();
}

}  // namespace

std::string create_tables(const std::vector<Layout>& layouts) {
  constexpr std::array kTypes = {"BIGINT", "VARCHAR", "BOOLEAN"};
  std::string sql;
  for (const Layout& layout : layouts) {
    sql += fmt::format("CREATE TABLE derived.{} (session VARCHAR", layout.name);
    if (layout.rows != Layout::kBySession) sql += ", process BIGINT, host VARCHAR, rank BIGINT";
    for (const Layout::Column& column : std::span(layout.columns).subspan(1))
      sql += fmt::format(", \"{}\" {}", column.name, kTypes.at(static_cast<size_t>(column.type)));
    for (const std::string& histogram : layout.histograms) {
      sql += fmt::format(
          ", {0}_count BIGINT, {0}_total BIGINT, {0}_mean DOUBLE, {0}_median DOUBLE, {0}_min "
          "BIGINT, {0}_max BIGINT,"
          " {0}_stddev DOUBLE",
          histogram);
    }
    sql += ");";
  }
  return sql;
}

void append_rows(Database& database, const Session& session, const Summary& summary) {
  for (const Tally& tally : summary.tallies) {
    if (tally.size() > 0) append_tally(database, session, tally, summary.texts);
  }
}

}  // namespace kernwire::engine::derive

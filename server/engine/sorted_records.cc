#include "server/engine/sorted_records.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/os/error.h"
#include "server/base/nearly_sorted.h"

namespace kernwire::engine {
namespace {

constexpr size_t kTimeColumn = 1;

int64_t value_at(const std::vector<int64_t>& column, size_t row) {
  return column[column.size() == 1 ? 0 : row];
}

}  // namespace

struct SortedRecords::Scan {
  const Table* table;
  std::vector<size_t> columns;
  size_t next_chunk = 0;
};

SortedRecords::SortedRecords(Database& database) : database_(database) {
  duckdb_table_function function = duckdb_create_table_function();
  duckdb_logical_type text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
  duckdb_table_function_set_name(function, "sorted_records");
  duckdb_table_function_add_parameter(function, text);
  duckdb_table_function_set_extra_info(function, this, nullptr);
  duckdb_table_function_supports_projection_pushdown(function, true);
  duckdb_table_function_set_bind(function, bind);
  duckdb_table_function_set_init(function, begin_scan);
  duckdb_table_function_set_function(function, scan);
  const duckdb_state state = duckdb_register_table_function(database.connection(), function);
  duckdb_destroy_logical_type(&text);
  duckdb_destroy_table_function(&function);
  if (state != DuckDBSuccess) throw Error(ErrorCode::kInternal, "DuckDB refused sorted_records().");
}

void SortedRecords::add(std::string_view table, Loader::Columns columns) {
  Table& added = tables_[std::string(table)];
  added.is_constant.resize(columns.size(), true);
  added.batches.push_back(std::move(columns));
  for (size_t i = 0; i < added.is_constant.size(); ++i) {
    const std::vector<int64_t>& values = added.batches.back()[i];
    if (values.size() > 1 || values[0] != added.batches.front()[i][0]) added.is_constant[i] = false;
  }
}

std::vector<std::string> SortedRecords::replace_journal_tables() {
  std::vector<std::string> names;
  for (auto& [name, table] : tables_) {
    table.columns = database_.stream("FROM journal." + name, [](const auto&, duckdb_data_chunk) {});
    table.sort();
    database_.execute(fmt::format(
        "DROP TABLE journal.{0}; CREATE VIEW journal.{0} AS FROM sorted_records('{0}')", name));
    names.push_back(name);
  }
  return names;
}

void SortedRecords::Table::sort() {
  struct Key {
    int64_t time;
    uint32_t batch;
    uint32_t row;
  };
  const size_t process_column =
      std::ranges::find(columns, "process", &Database::Column::name) - columns.begin();
  std::map<int64_t, std::vector<Key>> keys;  // by process
  auto of_process = keys.end();
  for (uint32_t batch = 0; batch < batches.size(); ++batch) {
    const std::vector<int64_t>& times = batches[batch][kTimeColumn];
    for (uint32_t row = 0; row < times.size(); ++row) {
      const int64_t process = value_at(batches[batch][process_column], row);
      if (of_process == keys.end() || of_process->first != process)
        of_process = keys.try_emplace(process).first;
      // As in SQL, NULL comes last.
      of_process->second.push_back({unless_null(times[row]).value_or(INT64_MAX), batch, row});
    }
  }
  const idx_t rows_per_chunk = duckdb_vector_size();
  idx_t room = 0;
  for (auto& [process, some] : keys) {
    server::sort_nearly_sorted(some, [](const Key& a, const Key& b) { return a.time < b.time; });
    for (const Key& key : some) {
      if (room == 0) chunks.emplace_back(), room = rows_per_chunk;
      --room;
      std::vector<Stretch>& chunk = chunks.back();
      if (chunk.empty() || chunk.back().batch != key.batch ||
          chunk.back().first + chunk.back().rows != key.row)
        chunk.push_back({key.batch, key.row, 0});
      ++chunk.back().rows;
    }
  }
}

void SortedRecords::Table::read(size_t column, const std::vector<Stretch>& chunk, size_t rows,
                                duckdb_vector vector) const {
  const bool is_boolean = columns[column].type == DUCKDB_TYPE_BOOLEAN;
  if (is_constant[column]) return fill_vector(vector, is_boolean, batches.front()[column], rows);
  std::vector<int64_t> values(rows);
  auto next = values.begin();
  for (const Stretch& stretch : chunk) {
    const std::vector<int64_t>& from = batches[stretch.batch][column];
    next = from.size() == 1 ? std::fill_n(next, stretch.rows, from[0])
                            : std::copy_n(from.begin() + stretch.first, stretch.rows, next);
  }
  fill_vector(vector, is_boolean, values, rows);
}

void SortedRecords::bind(duckdb_bind_info info) {
  duckdb_value parameter = duckdb_bind_get_parameter(info, 0);
  char* name = duckdb_get_varchar(parameter);
  Table& table = static_cast<SortedRecords*>(duckdb_bind_get_extra_info(info))->tables_.at(name);
  duckdb_free(name);
  duckdb_destroy_value(&parameter);
  for (const Database::Column& column : table.columns) {
    duckdb_logical_type type = duckdb_create_logical_type(column.type);
    duckdb_bind_add_result_column(info, column.name.c_str(), type);
    duckdb_destroy_logical_type(&type);
  }
  duckdb_bind_set_bind_data(info, &table, nullptr);
}

void SortedRecords::begin_scan(duckdb_init_info info) {
  const auto* table = static_cast<const Table*>(duckdb_init_get_bind_data(info));
  auto state = std::make_unique<Scan>(Scan{.table = table});
  for (idx_t i = 0; i < duckdb_init_get_column_count(info); ++i)
    state->columns.push_back(duckdb_init_get_column_index(info, i));
  duckdb_init_set_init_data(info, state.release(),
                            [](void* ended) { delete static_cast<Scan*>(ended); });
}

void SortedRecords::scan(duckdb_function_info info, duckdb_data_chunk chunk) {
  Scan& state = *static_cast<Scan*>(duckdb_function_get_init_data(info));
  if (state.next_chunk == state.table->chunks.size()) return;
  const std::vector<Stretch>& stretches = state.table->chunks[state.next_chunk++];
  size_t rows = 0;
  for (const Stretch& stretch : stretches) rows += stretch.rows;
  for (size_t i = 0; i < state.columns.size(); ++i) {
    // To count rows, DuckDB asks for a column that does not exist.
    if (state.columns[i] < state.table->columns.size())
      state.table->read(state.columns[i], stretches, rows, duckdb_data_chunk_get_vector(chunk, i));
  }
  duckdb_data_chunk_set_size(chunk, rows);
}

}  // namespace kernwire::engine

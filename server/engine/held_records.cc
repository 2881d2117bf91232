#include "server/engine/held_records.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/os/error.h"
#include "server/base/nearly_sorted.h"

namespace kernwire::engine {
namespace {

constexpr size_t kSourceColumn = 0;
constexpr size_t kTimeColumn = 1;

int64_t value_at(const std::vector<int64_t>& column, size_t row) {
  return column[column.size() == 1 ? 0 : row];
}

duckdb_type type_of(const schema::StoredColumn& column) {
  if (column.type == schema::Type::kBoolean) return DUCKDB_TYPE_BOOLEAN;
  return column.type == schema::Type::kReal ? DUCKDB_TYPE_DOUBLE : DUCKDB_TYPE_BIGINT;
}

// Null unless it is a table of records. A user's SQL can give any name.
const StoredTable* table_argument(duckdb_bind_info info) {
  duckdb_value value = duckdb_bind_get_parameter(info, 0);
  char* name = duckdb_get_varchar(value);
  const auto found = std::ranges::find(stored_tables(), name, &StoredTable::name);
  duckdb_free(name);
  duckdb_destroy_value(&value);
  return found != stored_tables().end() && found->kind == StoredTable::Kind::kRecords ? &*found
                                                                                      : nullptr;
}

std::optional<int64_t> integer_argument(duckdb_bind_info info, const char* name) {
  duckdb_value value = duckdb_bind_get_named_parameter(info, name);
  std::optional<int64_t> number;
  if (value != nullptr) number = duckdb_get_int64(value);
  duckdb_destroy_value(&value);
  return number;
}

}  // namespace

struct HeldRecords::Choice {
  const Table* table = nullptr;
  std::vector<const Chunk*> chunks;
};

struct HeldRecords::Scan {
  const Choice* choice;
  std::vector<size_t> columns;
  size_t next_chunk = 0;
};

HeldRecords::HeldRecords(Database& database) : database_(database) {
  duckdb_table_function function = duckdb_create_table_function();
  duckdb_logical_type text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
  duckdb_logical_type integer = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
  duckdb_table_function_set_name(function, "held_records");
  duckdb_table_function_add_parameter(function, text);
  duckdb_table_function_add_named_parameter(function, "source", integer);
  duckdb_table_function_add_named_parameter(function, "file", integer);
  duckdb_table_function_set_extra_info(function, this, nullptr);
  duckdb_table_function_supports_projection_pushdown(function, true);
  duckdb_table_function_set_bind(function, bind);
  duckdb_table_function_set_init(function, begin_scan);
  duckdb_table_function_set_function(function, scan);
  const duckdb_state state = duckdb_register_table_function(database.connection(), function);
  duckdb_destroy_logical_type(&integer);
  duckdb_destroy_logical_type(&text);
  duckdb_destroy_table_function(&function);
  if (state != DuckDBSuccess) throw Error(ErrorCode::kInternal, "DuckDB refused held_records().");
}

Loader::TakeRecords HeldRecords::taker() {
  return [this](std::string_view name, int64_t file, Loader::Columns columns) {
    Table& table = tables_[std::string(name)];
    table.stored = &stored_table(name);
    const int64_t source = columns[kSourceColumn].front();
    table.add({source, file}, std::move(columns));
  };
}

void HeldRecords::sort() {
  for (auto& [name, table] : tables_) table.sort();
}

void HeldRecords::replace_journal_tables() {
  for (const auto& [name, table] : tables_) {
    database_.execute(fmt::format(
        "DROP TABLE journal.{0}; CREATE VIEW journal.{0} AS FROM held_records('{0}')", name));
  }
}

void HeldRecords::Table::add(File file, Loader::Columns columns) {
  append(file, {static_cast<uint32_t>(batches.size()), 0,
                static_cast<uint32_t>(columns[kTimeColumn].size())});
  is_constant.resize(columns.size(), true);
  batches.push_back(std::move(columns));
  for (size_t i = 0; i < is_constant.size(); ++i) {
    const std::vector<int64_t>& values = batches.back()[i];
    if (values.size() > 1 || values[0] != batches.front()[i][0]) is_constant[i] = false;
  }
}

void HeldRecords::Table::append(std::optional<File> file, Stretch stretch) {
  const size_t most_rows = duckdb_vector_size();
  while (stretch.rows > 0) {
    if (chunks.empty() || chunks.back().rows == most_rows || chunks.back().file != file)
      chunks.push_back({.file = file});
    Chunk& chunk = chunks.back();
    const auto rows = static_cast<uint32_t>(std::min<size_t>(stretch.rows, most_rows - chunk.rows));
    chunk.stretches.push_back({stretch.batch, stretch.first, rows});
    chunk.rows += rows;
    stretch = {stretch.batch, stretch.first + rows, stretch.rows - rows};
  }
}

void HeldRecords::Table::sort() {
  struct Key {
    int64_t time;
    uint32_t batch;
    uint32_t row;
  };
  const size_t process_column = stored->column("process") - stored->columns.data();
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
  chunks.clear();
  for (auto& [process, some] : keys) {
    server::sort_nearly_sorted(some, [](const Key& a, const Key& b) { return a.time < b.time; });
    Stretch stretch = {some.front().batch, some.front().row, 0};
    for (const Key& key : some) {
      if (stretch.batch != key.batch || stretch.first + stretch.rows != key.row)
        append(std::nullopt, std::exchange(stretch, {key.batch, key.row, 0}));
      ++stretch.rows;
    }
    append(std::nullopt, stretch);
  }
}

void HeldRecords::Table::read(size_t column, const Chunk& chunk, duckdb_vector vector) const {
  const bool is_boolean = stored->columns[column].type == schema::Type::kBoolean;
  if (is_constant[column] || chunk.stretches.size() == 1) {
    const Stretch& only = chunk.stretches.front();
    const std::span values(batches[only.batch][column]);
    return fill_vector(vector, is_boolean,
                       values.size() == 1 ? values : values.subspan(only.first, only.rows),
                       chunk.rows);
  }
  std::vector<int64_t> values(chunk.rows);
  auto next = values.begin();
  for (const Stretch& stretch : chunk.stretches) {
    const std::vector<int64_t>& from = batches[stretch.batch][column];
    next = from.size() == 1 ? std::fill_n(next, stretch.rows, from[0])
                            : std::copy_n(from.begin() + stretch.first, stretch.rows, next);
  }
  fill_vector(vector, is_boolean, values, chunk.rows);
}

void HeldRecords::bind(duckdb_bind_info info) {
  const StoredTable* stored = table_argument(info);
  if (stored == nullptr)
    return duckdb_bind_set_error(info, "held_records() takes the name of a table of records.");
  for (const schema::StoredColumn& column : stored->columns) {
    duckdb_logical_type type = duckdb_create_logical_type(type_of(column));
    duckdb_bind_add_result_column(info, column.name.c_str(), type);
    duckdb_destroy_logical_type(&type);
  }
  const std::optional<int64_t> source = integer_argument(info, "source");
  const int64_t file = integer_argument(info, "file").value_or(0);
  auto choice = std::make_unique<Choice>();
  size_t rows = 0;
  const auto& tables = static_cast<HeldRecords*>(duckdb_bind_get_extra_info(info))->tables_;
  if (const auto held = tables.find(stored->name); held != tables.end()) {
    choice->table = &held->second;
    for (const Chunk& chunk : held->second.chunks) {
      if (source && chunk.file != File(*source, file)) continue;
      choice->chunks.push_back(&chunk);
      rows += chunk.rows;
    }
  }
  duckdb_bind_set_cardinality(info, rows, true);
  duckdb_bind_set_bind_data(info, choice.release(),
                            [](void* ended) { delete static_cast<Choice*>(ended); });
}

void HeldRecords::begin_scan(duckdb_init_info info) {
  const auto* choice = static_cast<const Choice*>(duckdb_init_get_bind_data(info));
  auto state = std::make_unique<Scan>(Scan{.choice = choice});
  for (idx_t i = 0; i < duckdb_init_get_column_count(info); ++i)
    state->columns.push_back(duckdb_init_get_column_index(info, i));
  duckdb_init_set_init_data(info, state.release(),
                            [](void* ended) { delete static_cast<Scan*>(ended); });
}

void HeldRecords::scan(duckdb_function_info info, duckdb_data_chunk chunk) {
  Scan& state = *static_cast<Scan*>(duckdb_function_get_init_data(info));
  if (state.next_chunk == state.choice->chunks.size()) return;
  const Chunk& next = *state.choice->chunks[state.next_chunk++];
  const Table& table = *state.choice->table;
  for (size_t i = 0; i < state.columns.size(); ++i) {
    // To count rows, DuckDB asks for a column that does not exist.
    if (state.columns[i] < table.stored->columns.size())
      table.read(state.columns[i], next, duckdb_data_chunk_get_vector(chunk, i));
  }
  duckdb_data_chunk_set_size(chunk, next.rows);
}

}  // namespace kernwire::engine

#include "server/engine/database.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <cstring>

#include "common/os/error.h"
#include "common/text/text.h"

namespace kernwire::engine {
namespace {

constexpr int kMostThreads = 16;

// Destroys a DuckDB handle at the end of the scope.
template <typename T, void (*Destroy)(T*)>
struct Owned {
  Owned() = default;
  explicit Owned(T made) : handle(made) {}
  Owned(const Owned&) = delete;
  ~Owned() { Destroy(&handle); }

  T handle{};
};
using Result = Owned<duckdb_result, duckdb_destroy_result>;
using Prepared = Owned<duckdb_prepared_statement, duckdb_destroy_prepare>;
using Chunk = Owned<duckdb_data_chunk, duckdb_destroy_data_chunk>;

[[noreturn]] void fail(const char* message) {
  throw Error(ErrorCode::kInvalid,
              message != nullptr ? message : "DuckDB failed without a message.");
}

// DuckDB ends an error with the line at fault. That is no help where we wrapped the user's
// statement.
[[noreturn]] void fail_without_line(const char* message) {
  const std::string text = message != nullptr ? message : "";
  const size_t line = text.rfind("\n\nLINE ");
  fail(line == std::string::npos ? message : text.substr(0, line).c_str());
}

void require_version() {
  const std::string found = duckdb_library_version();
  const std::vector<std::string> parts = split(found.substr(found.starts_with('v') ? 1 : 0), '.');
  if (parts.size() >= 2 && parts[0] == "1" && parse_integer(parts[1]).value_or(0) >= 4) return;
  throw Error(ErrorCode::kPrecondition,
              "Kernwire needs DuckDB 1.4 or a later 1.x, but was built with " + found +
                  ". Remove .deps/duckdb and run scripts/setup.");
}

std::vector<Database::Column> columns_of(Result& result) {
  std::vector<Database::Column> columns(duckdb_column_count(&result.handle));
  for (idx_t i = 0; i < columns.size(); ++i)
    columns[i] = {duckdb_column_name(&result.handle, i), duckdb_column_type(&result.handle, i)};
  return columns;
}

}  // namespace

void fill_vector(duckdb_vector vector, bool is_boolean, std::span<const int64_t> values,
                 idx_t rows) {
  void* data = duckdb_vector_get_data(vector);
  const bool is_constant = values.size() == 1;
  if (is_boolean && is_constant) {
    std::fill_n(static_cast<bool*>(data), rows, values[0] != 0);
  } else if (is_boolean) {
    std::ranges::transform(values, static_cast<bool*>(data), [](int64_t v) { return v != 0; });
  } else if (is_constant) {
    std::fill_n(static_cast<int64_t*>(data), rows, values[0]);
  } else {
    std::ranges::copy(values, static_cast<int64_t*>(data));
  }
  if (std::ranges::find(values, Appender::kNullValue) == values.end()) return;
  duckdb_vector_ensure_validity_writable(vector);
  uint64_t* validity = duckdb_vector_get_validity(vector);
  if (is_constant) std::fill_n(validity, (rows + 63) / 64, 0);
  for (idx_t row = 0; row < values.size(); ++row) {
    if (values[row] == Appender::kNullValue) validity[row / 64] &= ~(uint64_t{1} << row % 64);
  }
}

bool is_null_at(duckdb_vector vector, idx_t row) {
  return !duckdb_validity_row_is_valid(duckdb_vector_get_validity(vector), row);
}

int64_t integer_at(duckdb_vector vector, idx_t row) {
  return is_null_at(vector, row) ? Appender::kNullValue
                                 : static_cast<int64_t*>(duckdb_vector_get_data(vector))[row];
}

std::string_view text_at(duckdb_vector vector, idx_t row) {
  return text_of(static_cast<duckdb_string_t*>(duckdb_vector_get_data(vector))[row]);
}

Database::Database(uint64_t memory_bytes) {
  require_version();
  Owned<duckdb_config, duckdb_destroy_config> config;
  duckdb_create_config(&config.handle);
  const std::string memory = fmt::format("{}B", memory_bytes);
  for (const auto& [name, value] : {std::pair("threads", "1"),
                                    {"memory_limit", memory.c_str()},
                                    {"temp_directory", ""},
                                    {"autoinstall_known_extensions", "false"},
                                    {"autoload_known_extensions", "false"},
                                    {"allow_persistent_secrets", "false"}}) {
    duckdb_set_config(config.handle, name, value);
  }
  char* error = nullptr;
  if (duckdb_open_ext(nullptr, &database_, config.handle, &error) != DuckDBSuccess) fail(error);
  if (duckdb_connect(database_, &connection_) != DuckDBSuccess) fail(nullptr);
}

Database::Database(duckdb_database shared) {
  if (duckdb_connect(shared, &connection_) != DuckDBSuccess) fail(nullptr);
}

Database::~Database() {
  duckdb_disconnect(&connection_);
  duckdb_close(&database_);
}

uint64_t usable_cores() {
  cpu_set_t cores;
  return std::min(sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1,
                  kMostThreads);
}

void Database::use_all_cores() {
  execute(fmt::format("SET threads = {}", usable_cores()));
}

void Database::execute(const std::string& sql) {
  Result result;
  if (duckdb_query(connection_, sql.c_str(), &result.handle) != DuckDBSuccess) {
    fail(duckdb_result_error(&result.handle));
  }
}

// On the statement as it was written, so that an error points at the user's own text.
void Database::require_one_select(const std::string& sql) {
  constexpr const char* kOnlySelect =
      "only one SELECT statement is allowed: SQL here reads sessions, and can change nothing.";
  if (sql.find('\0') != std::string::npos) fail("the statement holds a NUL character. Remove it.");
  Owned<duckdb_extracted_statements, duckdb_destroy_extracted> statements;
  const idx_t count = duckdb_extract_statements(connection_, sql.c_str(), &statements.handle);
  if (const char* error = duckdb_extract_statements_error(statements.handle)) fail(error);
  if (count == 0)
    fail("there is no statement. Try: SELECT name, count(*) FROM kernels GROUP BY name");
  // DuckDB makes two statements of it, the first to create a type.
  if (count > 1 && strcasestr(sql.c_str(), "pivot") != nullptr) {
    fail("only one SELECT statement is allowed, and a PIVOT must list its values: ON name IN (…).");
  }
  if (count > 1) fail(kOnlySelect);
  // query() takes only a SELECT, and sees that before it binds anything.
  Prepared wrapped;
  if (duckdb_prepare(connection_, ("FROM query(" + sql_text(sql) + ")").c_str(), &wrapped.handle) ==
      DuckDBSuccess) {
    return;
  }
  const char* error = duckdb_prepare_error(wrapped.handle);
  if (std::strstr(error, "single SELECT") != nullptr) fail(kOnlySelect);
  Prepared bare;
  if (duckdb_prepare(connection_, sql.c_str(), &bare.handle) != DuckDBSuccess)
    fail(duckdb_prepare_error(bare.handle));
  fail_without_line(error);
}

std::vector<Database::Column> Database::describe_select(const std::string& sql) {
  const std::string no_rows = "FROM query(" + sql_text(sql) + ") LIMIT 0";
  Result shape;
  if (sql.find('\0') != std::string::npos ||
      duckdb_query(connection_, no_rows.c_str(), &shape.handle) != DuckDBSuccess) {
    require_one_select(sql);
    fail_without_line(duckdb_result_error(&shape.handle));
  }
  return columns_of(shape);
}

std::vector<Database::Column> Database::stream(
    const std::string& sql,
    const std::function<void(const std::vector<Column>&, duckdb_data_chunk)>& on_chunk) {
  Prepared prepared;
  if (duckdb_prepare(connection_, sql.c_str(), &prepared.handle) != DuckDBSuccess) {
    fail_without_line(duckdb_prepare_error(prepared.handle));
  }
  Result result;
  if (duckdb_execute_prepared_streaming(prepared.handle, &result.handle) != DuckDBSuccess) {
    fail_without_line(duckdb_result_error(&result.handle));
  }
  std::vector<Column> columns = columns_of(result);
  for (;;) {
    const Chunk chunk(duckdb_stream_fetch_chunk(result.handle));
    if (chunk.handle == nullptr) break;
    on_chunk(columns, chunk.handle);
  }
  if (const char* error = duckdb_result_error(&result.handle)) fail_without_line(error);
  return columns;
}

Appender::Appender(Database& database, const std::string& schema, const std::string& table) {
  check(duckdb_appender_create(database.connection(), schema.c_str(), table.c_str(), &appender_));
}

Appender::~Appender() {
  duckdb_appender_destroy(&appender_);
}

void Appender::check(duckdb_state state) const {
  if (state != DuckDBSuccess) fail(duckdb_appender_error(appender_));
}

void Appender::add(int64_t value) {
  check(duckdb_append_int64(appender_, value));
}

void Appender::add(std::string_view text) {
  const std::string valid = valid_utf8(text);
  check(duckdb_append_varchar_length(appender_, valid.data(), valid.size()));
}

void Appender::add_real(double value) {
  check(duckdb_append_double(appender_, value));
}

void Appender::add_null() {
  check(duckdb_append_null(appender_));
}

void Appender::end_row() {
  check(duckdb_appender_end_row(appender_));
}

void Appender::add_columns(const std::vector<std::vector<int64_t>>& columns) {
  std::vector<duckdb_logical_type> types;
  std::vector<bool> is_boolean;
  for (idx_t i = 0; i < columns.size(); ++i) {
    types.push_back(duckdb_appender_column_type(appender_, i));
    is_boolean.push_back(duckdb_get_type_id(types.back()) == DUCKDB_TYPE_BOOLEAN);
  }
  const Chunk chunk(duckdb_create_data_chunk(types.data(), types.size()));
  for (duckdb_logical_type& type : types) duckdb_destroy_logical_type(&type);
  idx_t rows = 0;
  for (const std::vector<int64_t>& column : columns) rows = std::max<idx_t>(rows, column.size());
  for (idx_t first = 0; first < rows; first += duckdb_vector_size()) {
    const idx_t count = std::min(duckdb_vector_size(), rows - first);
    duckdb_data_chunk_reset(chunk.handle);
    for (idx_t i = 0; i < columns.size(); ++i) {
      const std::span values(columns[i]);
      fill_vector(duckdb_data_chunk_get_vector(chunk.handle, i), is_boolean[i],
                  values.size() == 1 ? values : values.subspan(first, count), count);
    }
    duckdb_data_chunk_set_size(chunk.handle, count);
    check(duckdb_append_data_chunk(appender_, chunk.handle));
  }
}

void Appender::flush() {
  check(duckdb_appender_flush(appender_));
}

}  // namespace kernwire::engine

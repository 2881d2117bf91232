// DuckDB, through the part of its C API that every release since 0.10 has. Everything throws Error.
#pragma once

#include <duckdb.h>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/text/sql_text.h"

namespace kernwire::engine {

bool is_null_at(duckdb_vector vector, idx_t row);
// Of a BIGINT vector. NULL is Appender::kNullValue.
int64_t integer_at(duckdb_vector vector, idx_t row);
// Lasts as long as the vector's chunk.
std::string_view text_at(duckdb_vector vector, idx_t row);

// `values` are as in Appender::add_columns().
void fill_vector(duckdb_vector vector, bool is_boolean, std::span<const int64_t> values,
                 idx_t rows);

inline bool is_valid(const uint64_t* validity, idx_t row) {
  return validity == nullptr || (validity[row / 64] >> row % 64 & 1) != 0;
}

inline std::string_view text_of(const duckdb_string_t& text) {
  constexpr uint32_t kLongestInlined = sizeof text.value.inlined.inlined;
  const uint32_t length = text.value.inlined.length;
  return {length <= kLongestInlined ? text.value.inlined.inlined : text.value.pointer.ptr, length};
}

// integer_at() for many rows, with no call into DuckDB for each.
class IntegerColumn {
 public:
  IntegerColumn(duckdb_data_chunk chunk, idx_t column)
      : values_(static_cast<int64_t*>(
            duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, column)))),
        validity_(duckdb_vector_get_validity(duckdb_data_chunk_get_vector(chunk, column))) {}

  int64_t operator[](idx_t row) const {
    return is_valid(validity_, row) ? values_[row] : INT64_MIN;
  }

 private:
  const int64_t* values_;
  const uint64_t* validity_;
};

// The number of cores that we may run on, up to a limit.
uint64_t usable_cores();

// An in-memory database that loads no extension and spills to no disk. It starts no thread until
// use_all_cores(), so a sandbox entered before that covers them all.
class Database {
 public:
  explicit Database(uint64_t memory_bytes);
  Database(const Database&) = delete;
  ~Database();

  // The same database, for another thread. It must not outlive this.
  Database connect() const { return Database(database_); }

  void use_all_cores();
  // Any number of statements.
  void execute(const std::string& sql);

  struct Column {
    std::string name;
    duckdb_type type;
  };
  // The columns that the statement would give. Refuses anything but one SELECT.
  std::vector<Column> describe_select(const std::string& sql);
  // For our own SQL: the result in DuckDB's own form, a chunk at a time. Returns the columns.
  std::vector<Column> stream(
      const std::string& sql,
      const std::function<void(const std::vector<Column>&, duckdb_data_chunk)>& on_chunk);

  duckdb_connection connection() const { return connection_; }

 private:
  explicit Database(duckdb_database shared);

  void require_one_select(const std::string& sql);

  duckdb_database database_ = nullptr;
  duckdb_connection connection_ = nullptr;
};

class Appender {
 public:
  Appender(Database& database, const std::string& schema, const std::string& table);
  Appender(const Appender&) = delete;
  ~Appender();

  // A row at a time.
  template <typename... Values>
  void add_row(const Values&... values) {
    (add(values), ...);
    end_row();
  }
  void add(int64_t value);
  void add(std::string_view text);
  void add(const std::string& text) { add(std::string_view(text)); }
  template <typename T>
  void add(const std::optional<T>& value) {
    value ? add(*value) : add_null();
  }
  void add_real(double value);
  void add_null();
  void end_row();

  // Whole columns at a time, each BIGINT, BOOLEAN or the bits of a DOUBLE. A column of one value
  // has that value in every row.
  static constexpr int64_t kNullValue = INT64_MIN;
  void add_columns(const std::vector<std::vector<int64_t>>& columns);

  void flush();

 private:
  void check(duckdb_state state) const;

  duckdb_appender appender_ = nullptr;
};

inline std::optional<int64_t> unless_null(int64_t value) {
  return value == Appender::kNullValue ? std::nullopt : std::optional(value);
}

}  // namespace kernwire::engine

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/files.h"

struct sqlite3;
struct sqlite3_stmt;

namespace kernwire::server {

// A thin wrapper over SQLite. Everything throws Error. Not thread-safe.
class Sqlite {
 public:
  struct Blob {
    std::string bytes;
  };

  class Row {
   public:
    bool is_null(int column) const;
    int64_t integer(int column) const;
    std::string text(int column) const;  // blobs too
    std::optional<int64_t> integer_or_null(int column) const {
      return is_null(column) ? std::nullopt : std::optional(integer(column));
    }
    static std::string first_text(const Row& row) { return row.text(0); }

   private:
    friend class Sqlite;
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    sqlite3_stmt* statement_;
  };

  explicit Sqlite(const fs::path& path);

  // Any number of statements, with no parameters.
  void script(const std::string& sql);

  // Returns what `read` makes of each row.
  template <typename Read, typename... Parameters>
  auto select(Read read, std::string_view sql, const Parameters&... parameters) {
    const Statement statement = prepare(sql);
    [[maybe_unused]] int index = 0;
    (bind(statement.get(), ++index, parameters), ...);
    std::vector<decltype(read(Row(nullptr)))> rows;
    while (step(statement.get())) rows.push_back(read(Row(statement.get())));
    return rows;
  }

  // Returns the first column of each row, if the statement has any.
  template <typename... Parameters>
  std::vector<int64_t> run(std::string_view sql, const Parameters&... parameters) {
    return select([](const Row& row) { return row.integer(0); }, sql, parameters...);
  }

  template <typename Work>
  void transaction(Work work) {
    script("BEGIN IMMEDIATE");
    try {
      work();
      script("COMMIT");
    } catch (...) {
      roll_back();
      throw;
    }
  }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  Statement prepare(std::string_view sql);
  bool step(sqlite3_stmt* statement);
  void roll_back();
  void check(int result) const;
  void bind(sqlite3_stmt* statement, int index, std::optional<int64_t> value) const;
  void bind(sqlite3_stmt* statement, int index, const std::string& text) const;
  void bind(sqlite3_stmt* statement, int index, const Blob& blob) const;

  fs::path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
};

template <typename T>
std::optional<T> first_of(std::vector<T> rows) {
  return rows.empty() ? std::nullopt : std::optional(std::move(rows.front()));
}

}  // namespace kernwire::server

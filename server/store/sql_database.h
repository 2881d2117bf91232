#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace kernwire::server {

// What the catalogue needs of SQLite or PostgreSQL. Parameters are written ? or ?N. Everything
// throws Error. Thread-safe.
class SqlDatabase {
 public:
  struct Blob {
    std::string bytes;
  };
  using Value = std::variant<std::optional<int64_t>, std::string, Blob>;
  using Values = std::vector<Value>;

  struct Row {
    Values values;

    bool is_null(int column) const;
    int64_t integer(int column) const { return integer_or_null(column).value_or(0); }
    std::optional<int64_t> integer_or_null(int column) const;
    std::string text(int column) const;  // blobs too
    static Row whole(const Row& row) { return row; }
    static std::string first_text(const Row& row) { return row.text(0); }
  };

  virtual ~SqlDatabase() = default;

  // Any number of statements, with no parameters.
  virtual void script(const std::string& sql) = 0;
  virtual void execute(std::string_view sql, const Values& parameters,
                       const std::function<void(const Row&)>& on_row) = 0;
  // Everything that this thread does in `work` is one transaction. Meanwhile no other transaction
  // with the same `subject` runs, in any collector. Calls may be nested. After a deadlock, `work`
  // is run again.
  virtual void transaction(const std::string& subject, const std::function<void()>& work) = 0;
  // Everything that this thread reads in `work` comes from one consistent snapshot.
  virtual void at_one_moment(const std::function<void()>& work) = 0;

  // Since 1970, on the one clock that all who use the database share.
  virtual int64_t now_ns() = 0;

  // Returns what `read` makes of each row.
  template <typename Read, typename... Parameters>
  auto select(Read read, std::string_view sql, const Parameters&... parameters) {
    std::vector<decltype(read(Row()))> rows;
    execute(sql, {Value(parameters)...}, [&](const Row& row) { rows.push_back(read(row)); });
    return rows;
  }

  // Returns the first column of each row, if the statement has any.
  template <typename... Parameters>
  std::vector<int64_t> run(std::string_view sql, const Parameters&... parameters) {
    return select([](const Row& row) { return row.integer(0); }, sql, parameters...);
  }

  // Inserts many rows with each statement. Each statement ends with `clause`.
  void insert(std::string_view table, const std::vector<Values>& rows,
              std::string_view clause = {});
};

inline SqlDatabase::Blob blob_of(const auto& message) {
  return {message.SerializeAsString()};
}

template <typename T>
std::optional<T> first_of(std::vector<T> rows) {
  return rows.empty() ? std::nullopt : std::optional(std::move(rows.front()));
}

}  // namespace kernwire::server

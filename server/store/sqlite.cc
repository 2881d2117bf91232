#include "server/store/sqlite.h"

#include <sqlite3.h>

#include "common/error.h"

namespace kernwire::server {

bool Sqlite::Row::is_null(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}

int64_t Sqlite::Row::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string Sqlite::Row::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return bytes == nullptr ? "" : std::string(bytes, sqlite3_column_bytes(statement_, column));
}

Sqlite::Sqlite(const fs::path& path) : path_(path), database_(nullptr, sqlite3_close) {
  sqlite3* database = nullptr;
  const int result = sqlite3_open(path.c_str(), &database);
  database_.reset(database);
  check(result);
  sqlite3_busy_timeout(database, 5000);
}

void Sqlite::check(int result) const {
  if (result == SQLITE_OK) return;
  throw Error(
      result == SQLITE_FULL ? ErrorCode::kExhausted : ErrorCode::kInternal,
      "cannot use the catalogue " + path_.string() + ": " + sqlite3_errmsg(database_.get()));
}

void Sqlite::script(const std::string& sql) {
  check(sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Sqlite::roll_back() {
  sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

Sqlite::Statement Sqlite::prepare(std::string_view sql) {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(database_.get(), sql.data(), static_cast<int>(sql.size()), &statement,
                           nullptr));
  return {statement, sqlite3_finalize};
}

bool Sqlite::step(sqlite3_stmt* statement) {
  const int result = sqlite3_step(statement);
  if (result != SQLITE_ROW && result != SQLITE_DONE) check(result);
  return result == SQLITE_ROW;
}

void Sqlite::bind(sqlite3_stmt* statement, int index, std::optional<int64_t> value) const {
  check(value ? sqlite3_bind_int64(statement, index, *value) : sqlite3_bind_null(statement, index));
}

// The parameters outlive the statement, so SQLite need not copy them.
void Sqlite::bind(sqlite3_stmt* statement, int index, const std::string& text) const {
  check(sqlite3_bind_text64(statement, index, text.data(), text.size(), nullptr, SQLITE_UTF8));
}

void Sqlite::bind(sqlite3_stmt* statement, int index, const Blob& blob) const {
  check(sqlite3_bind_blob64(statement, index, blob.bytes.data(), blob.bytes.size(), nullptr));
}

}  // namespace kernwire::server

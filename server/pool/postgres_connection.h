#pragma once

#include <memory>
#include <stdexcept>

#include "common/os/error.h"
#include "server/store/sql_database.h"

struct pg_conn;

namespace kernwire::server {

// One connection through libpq. No call waits for ever. Not thread-safe.
class PostgresConnection {
 public:
  // The connection is spent, or the server can take no work now. Other faults are an Error.
  struct Lost : std::runtime_error {
    using runtime_error::runtime_error;
  };
  // The server takes no writes, as after a failover. It has undone the transaction.
  struct ReadOnly : Lost {
    using Lost::Lost;
  };
  // The server has undone the transaction for another's sake, as in a deadlock.
  struct Conflict : Error {
    using Error::Error;
  };

  // Has libpq pass over standbys, unless the user's URL, service file or variable says otherwise.
  // It sets a variable, so call it before there are threads.
  static void prefer_writable_servers();

  // "HOST:PORT/DATABASE", with no secret in it. Throws Error if `url` is not a database's URL.
  static std::string describe(const std::string& url);

  // Throws Error if the server is too old.
  explicit PostgresConnection(const std::string& url);

  // For an idle connection: false if the server has closed it.
  bool is_open() const;
  void script(const std::string& sql);
  void execute(std::string_view sql, const SqlDatabase::Values& parameters,
               const std::function<void(const SqlDatabase::Row&)>& on_row);

 private:
  void wait_for_answer(int64_t deadline);
  void read_results(bool was_sent, const std::function<void(const SqlDatabase::Row&)>& on_row);
  [[noreturn]] void fail() const;

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

}  // namespace kernwire::server

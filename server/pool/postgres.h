#pragma once

#include <fmt/format.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "server/pool/outage.h"
#include "server/pool/postgres_connection.h"

namespace kernwire::server {

// A pool's catalogue, through a few connections that are made again when they are lost. While the
// server is away, calls throw kUnavailable.
class Postgres final : public SqlDatabase {
 public:
  // Creates or migrates the tables. Throws Error if a newer Kernwire wrote them.
  explicit Postgres(const std::string& url);

  void script(const std::string& sql) override;
  void execute(std::string_view sql, const Values& parameters,
               const std::function<void(const Row&)>& on_row) override;
  void transaction(const std::string& subject, const std::function<void()>& work) override;
  void at_one_moment(const std::function<void()>& work) override;
  int64_t now_ns() override { return run("SELECT now_ns()").front(); }

  const Outage& outage() const { return outage_; }

 private:
  void migrate();
  // Calls within `work` get the same connection.
  void with_connection(const std::function<void(PostgresConnection&)>& work);
  std::unique_ptr<PostgresConnection> take_connection();
  void within(const char* begin, const std::function<void()>& work);
  PostgresConnection* connection_in_use();

  const std::string url_;
  Outage outage_;
  std::mutex mutex_;
  std::condition_variable one_is_free_;
  std::vector<std::unique_ptr<PostgresConnection>> idle_;
  std::map<std::thread::id, PostgresConnection*> in_use_;
};

// For `string_to_array(?, ' ')`. They must have no spaces.
inline std::string spaced(const auto& words) {
  return fmt::format("{}", fmt::join(words, " "));
}

}  // namespace kernwire::server

#pragma once

#include <fmt/format.h>

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "server/pool/outage.h"
#include "server/pool/postgres_connection.h"

namespace kernwire::server {

// A pool's catalogue, through a few connections that are made again when they are lost. While the
// server is away, calls throw kUnavailable. A transaction's work may be run more than once.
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
  using Work = std::function<void(PostgresConnection&)>;
  // Calls within `work` get the same connection. It is run again, up to `attempts` times in all, if
  // the server has undone it because of a deadlock, or because it is no longer the primary.
  void with_connection(int attempts, const Work& work);
  void attempt(const Work& work);
  std::unique_ptr<PostgresConnection> take_connection();
  void within(const char* begin, int attempts, const std::function<void()>& work);
  PostgresConnection* connection_in_use();

  const std::string url_;
  Outage outage_;
  std::mutex mutex_;
  std::condition_variable one_is_free_;
  // Counts lost connections. One that was in use when another was lost is closed, and not reused.
  std::atomic<int64_t> losses_ = 0;
  std::vector<std::unique_ptr<PostgresConnection>> idle_;
  std::map<std::thread::id, PostgresConnection*> in_use_;
};

// For `string_to_array(?, ' ')`. They must have no spaces.
inline std::string spaced(const auto& words) {
  return fmt::format("{}", fmt::join(words, " "));
}

}  // namespace kernwire::server

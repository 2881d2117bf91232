#include <fmt/format.h>

#include "common/os/error.h"
#include "common/sandbox/sandbox.h"
#include "server/engine/collectives/table.h"
#include "server/engine/jobs.h"
#include "server/engine/results.h"
#include "server/engine/sliced_tables.h"
#include "server/engine/snapshot.h"

namespace kernwire::engine {
namespace {

// Set-up refuses a request with SQL's error(), whose message needs no prefix.
void set_up(Database& database, const internal::QueryJob& job,
            const internal::Statement& statement) {
  constexpr std::string_view kPrefix = "Invalid Input Error: ";
  try {
    if (statement.name() == "collective_waits")
      return make_collective_waits(database, statement.sql());
    if (!make_sliced_table(database, job, statement)) database.execute(statement.sql());
  } catch (const Error& error) {
    const std::string message = error.what();
    if (!message.starts_with(kPrefix)) throw;
    throw Error(ErrorCode::kInvalid, message.substr(kPrefix.size()));
  }
}

}  // namespace

void query(const internal::QueryJob& job, const std::function<void(v1::TablePart&)>& emit) {
  limit_memory(job.memory_bytes());
  Database database(job.memory_bytes());
  const std::vector<internal::TableFile> files = open_snapshot(database, job);

  std::vector<std::string> readable;
  std::vector<std::string> allowed;
  for (const internal::TableFile& file : files) {
    readable.push_back(file.path());
    allowed.push_back(sql_text(file.path()));
  }
  enter_sandbox(readable);
  database.use_all_cores();
  database.execute(fmt::format(
      "SET allowed_paths = [{}]; SET enable_external_access = false; SET lock_configuration = true",
      fmt::join(allowed, ", ")));
  Results results(database, job.memory_bytes(), emit);
  for (const internal::Statement& statement : job.statements()) {
    if (!results.is_due(statement)) continue;
    statement.is_setup() ? set_up(database, job, statement) : results.send(statement);
  }
}

}  // namespace kernwire::engine

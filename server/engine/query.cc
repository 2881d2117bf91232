#include <fmt/format.h>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/sandbox/sandbox.h"
#include "server/engine/collectives/table.h"
#include "server/engine/derive/derivation.h"
#include "server/engine/jobs.h"
#include "server/engine/memory_blocks.h"
#include "server/engine/results.h"
#include "server/engine/snapshot.h"

namespace kernwire::engine {
namespace {

// Set-up refuses a request with SQL's error(), whose message needs no prefix.
void set_up(Database& database, const internal::Statement& statement) {
  constexpr std::string_view kPrefix = "Invalid Input Error: ";
  try {
    if (statement.name() == "collective_waits")
      return make_collective_waits(database, statement.sql());
    if (statement.name() == "memory_blocks") return make_memory_blocks(database, statement.sql());
    database.execute(statement.sql());
  } catch (const Error& error) {
    const std::string message = error.what();
    if (!message.starts_with(kPrefix)) throw;
    throw Error(ErrorCode::kInvalid, message.substr(kPrefix.size()));
  }
}

}  // namespace

void query(const internal::QueryJob& job,
           const std::function<void(internal::EngineReply&)>& reply) {
  limit_memory(job.memory_bytes());
  Database database(job.memory_bytes());
  HeldRecords unsealed(database);
  const std::vector<internal::TableFile> files = open_snapshot(database, unsealed, job);

  std::vector<std::string> readable;
  std::vector<std::string> allowed;
  for (const internal::TableFile& file : files) {
    readable.push_back(file.path());
    allowed.push_back(sql_text(file.path()));
  }
  for (const v1::Session& session : job.sessions()) {
    const fs::path summaries = fs::path(job.derivation().folder()) / session.id();
    if (fs::exists(summaries)) readable.push_back(summaries);
  }
  enter_sandbox(readable);
  database.use_all_cores();
  database.execute(fmt::format(
      "SET allowed_paths = [{}]; SET enable_external_access = false; SET lock_configuration = true",
      fmt::join(allowed, ", ")));
  Results results(database, job.memory_bytes(), [&reply](v1::TablePart& part) {
    internal::EngineReply message;
    message.mutable_part()->Swap(&part);
    reply(message);
  });
  std::optional<derive::Derivation> derivation;
  for (const internal::Statement& statement : job.statements()) {
    if (!results.is_due(statement)) continue;
    if (statement.role() == internal::Statement::SQL) {
      statement.is_setup() ? set_up(database, statement) : results.send(statement);
      continue;
    }
    if (!derivation) derivation.emplace(database, job, files, reply);
    derivation->run(statement);
  }
}

}  // namespace kernwire::engine

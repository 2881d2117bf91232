// Makes the tables derived.* that a query's SQL reads. docs/architecture.md has the design.
#pragma once

#include <functional>
#include <memory>

#include "kernwire/internal/engine.pb.h"
#include "server/engine/database.h"

namespace kernwire::engine::derive {

// Everything throws Error.
class Derivation {
 public:
  // Gets summaries to keep, and the progress. One thread calls it at a time.
  using Reply = std::function<void(internal::EngineReply&)>;

  // `files` are the job's, with the paths that DuckDB has for them.
  Derivation(Database& database, const internal::QueryJob& job,
             const std::vector<internal::TableFile>& files, Reply reply);
  ~Derivation();

  // For any role but SQL.
  void run(const internal::Statement& statement);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace kernwire::engine::derive

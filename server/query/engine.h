// Runs the SQL engine, a disposable child process. The collector itself never loads DuckDB, so no
// query or batch can crash it or take its memory.
#pragma once

#include <functional>

#include "kernwire/internal/engine.pb.h"
#include "server/query/engine_process.h"
#include "server/store/store.h"

namespace kernwire::server {

// The segment file that holds a source's output. It is a record log, not Parquet.
constexpr const char* kOutputTable = "output";

internal::SourceData source_data(const Snapshot& snapshot, const SessionRecord& session,
                                 const SourceRecord& source,
                                 const std::vector<Journal::File>& journal);

Error timeout_error(int64_t patience_ns);

// Throws Error if the job fails, takes longer than `patience_ns`, or is `abandoned`. Time spent in
// `on_reply` does not count. For an export or a sliced result, each reply restarts the time.
void run_engine(const EngineProcess& engine, const internal::EngineJob& job, int64_t patience_ns,
                const std::function<bool()>& abandoned,
                const std::function<void(const internal::EngineReply&)>& on_reply);

}  // namespace kernwire::server

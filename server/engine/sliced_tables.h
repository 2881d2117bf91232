// Two derived tables would need a whole session in memory, so they are made a slice at a time.
// Their SQL is a SELECT that a macro limits: `in_start_ns_slice` or `in_correlation_slice`.
#pragma once

#include "kernwire/internal/engine.pb.h"
#include "server/engine/database.h"

namespace kernwire::engine {

// False if the statement is none of them.
bool make_sliced_table(Database& database, const internal::QueryJob& job,
                       const internal::Statement& statement);

}  // namespace kernwire::engine

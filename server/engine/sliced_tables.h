// The derived tables whose SQL is a SELECT that code here reads. Most would need a whole session in
// memory, so a macro limits them to a slice at a time: `in_start_ns_slice` or
// `in_correlation_slice`.
#pragma once

#include "kernwire/internal/engine.pb.h"
#include "server/engine/database.h"

namespace kernwire::engine {

// False if the statement is none of them.
bool make_sliced_table(Database& database, const internal::QueryJob& job,
                       const internal::Statement& statement);

}  // namespace kernwire::engine

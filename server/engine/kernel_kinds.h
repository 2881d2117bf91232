// The SQL that tells communication kernels from the others.
#pragma once

#include "kernwire/internal/engine.pb.h"
#include "server/engine/database.h"

namespace kernwire::engine {

// Defines the macro communicates(name, short_name).
void define_kernel_kinds(Database& database);

// Defines what a kernel's name can't tell: has_arguments(launch), where `launch` is
// launch_key(source, process, stream, start_ns), and is_tagged(session, short_name).
// `stored.collectives` must exist.
void define_marked_kernels(Database& database, const internal::QueryJob& job);

}  // namespace kernwire::engine

#pragma once

#include "common/os/files.h"
#include "server/engine/database.h"

namespace kernwire::engine {

// Of the segment in the schema `journal`, after define_kernel_kinds(). Throws nothing: an index
// that is missing is made when it is first needed.
void write_timeline_index(Database& database, const fs::path& directory);

// Answers IndexJobs on the socket, until it closes or has long been quiet.
void serve_index_jobs(int socket);

}  // namespace kernwire::engine

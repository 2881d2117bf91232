#pragma once

#include "common/os/files.h"
#include "server/engine/database.h"

namespace kernwire::engine {

// Indexes the segment in the schema `journal`. Call define_kernel_kinds() first. It throws nothing,
// since a missing index is made when it is first needed.
void write_timeline_index(Database& database, const fs::path& directory);

// Answers IndexJobs on the socket, until it closes or has long been quiet.
void serve_index_jobs(int socket);

}  // namespace kernwire::engine

#pragma once

#include <memory>

#include "common/files.h"
#include "server/store/sql_database.h"

namespace kernwire::server {

// A catalogue's file, which it creates or migrates. Throws Error if a newer Kernwire wrote it.
std::unique_ptr<SqlDatabase> open_sqlite(const fs::path& path);

}  // namespace kernwire::server

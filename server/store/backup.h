// A backup is a store's files, and a list of their checksums in the form of sha256sum.
#pragma once

#include <functional>

#include "server/store/store.h"

namespace kernwire::server {

// Sends the store as it is at one moment, without stopping it. The list of checksums comes last.
// Throws Error.
void send_backup(Store& store, const std::function<void(const v1::FilePart&)>& emit);

// Checks the backup, and copies it into a folder that holds no store. Throws Error.
void restore_backup(const fs::path& backup, const fs::path& directory);

}  // namespace kernwire::server

// Where the timeline's indexes are kept. The catalogue does not list them, and any may be deleted
// at any time.
#pragma once

#include <string>

#include "common/os/files.h"

namespace kernwire::timeline {

// What sealing writes beside a new segment's tables.
constexpr const char* kNewIndexName = "timeline.index";

inline fs::path index_folder(const fs::path& store) {
  return store / "cache" / "timeline";
}

inline fs::path index_path(const fs::path& store, int64_t segment) {
  return index_folder(store) / std::to_string(segment);
}

// Takes the index out of the folder of a new segment, if there is one.
inline void keep_new_index(const fs::path& folder, const fs::path& store, int64_t segment) {
  std::error_code ignored;
  fs::create_directories(index_folder(store), ignored);
  fs::rename(folder / kNewIndexName, index_path(store, segment), ignored);
  remove_quietly(folder / kNewIndexName);
}

}  // namespace kernwire::timeline

#pragma once

#include <string>
#include <vector>

#include "common/import/parent_link.h"

namespace kernwire::readers {

using ListedFile = internal::ReaderJob::File;

struct FileList {
  // The rank for processes that get none from the file: the 3 of "trace_rank3.json", else kNull.
  int64_t default_rank(const ListedFile& file) const;
  internal::ReaderChoice as_choice() const;

  std::vector<ListedFile> files;
  std::vector<std::string> stubs;    // in the folders: named like profiles, and empty or cut short
  std::vector<std::string> remarks;  // which of the folders' files were passed over
};

// The files named, and the profiles in the folders named, each once. Throws Error for a folder that
// has no profile.
FileList choose_profiles(const internal::ReaderJob& job, ParentLink& parent);

}  // namespace kernwire::readers

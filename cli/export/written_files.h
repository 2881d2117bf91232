#pragma once

#include <functional>
#include <vector>

#include "cli/collector/settings.h"
#include "common/os/files.h"

namespace kernwire::cli {

// Remembers which files the exports of one kind wrote to one place, so that the next export can
// remove those that it does not write again. A file's name or contents can't prove that it is ours,
// since other tools write the same. So the files are listed, with their sizes and times, beside the
// user's local store.
class WrittenFiles {
 public:
  // `place` is a path inside the export's folder that identifies the kind of export, such as its
  // first file.
  WrittenFiles(const Settings& settings, const fs::path& place);

  // Adds `written` to the list. Removes each file from the earlier list that is unchanged and for
  // which `is_outdated(path, time written)` is true. Returns how many it removed. A failure is
  // printed, not thrown.
  int64_t replace_with(const std::vector<fs::path>& written,
                       const std::function<bool(const fs::path&, int64_t)>& is_outdated) const;

 private:
  fs::path list_;
};

}  // namespace kernwire::cli

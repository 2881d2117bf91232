#pragma once

#include <map>
#include <memory>
#include <vector>

#include "common/import/formats/input.h"
#include "common/import/staged_upload.h"

namespace kernwire::readers {

// The .kernwire files of one import. A file may hold several sources, and a source may be spread
// over several files, in any order.
class Recordings {
 public:
  using Opener = std::function<UniqueFd()>;

  // Checks the whole file. An uncompressed file is closed, and opened later with `reopen`.
  // Throws Error.
  void add(Input& input, Opener reopen);
  // After the last file. `name`, unless empty, is for sessions that are new to the collector.
  void complete_headers(const std::string& name);
  void send(StagedUpload& upload) const;
  // What to tell the user of files that were damaged or cut short.
  std::vector<std::string> damage() const;

 private:
  struct File {
    fs::path name;
    Opener open;
  };
  struct Place {
    size_t file;
    uint64_t offset;
  };
  struct Source {
    v1::SourceHeader header;
    std::map<uint64_t, Place> batches;  // by sequence
    bool has_end = false;
    std::string damage;  // a note's message
  };

  Source& source_for(const v1::SourceHeader& header, const Input& input);
  void send_batches(StagedUpload& upload, const Source& source) const;

  std::vector<File> files_;
  std::vector<Source> sources_;
};

}  // namespace kernwire::readers

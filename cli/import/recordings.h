#pragma once

#include <map>
#include <memory>
#include <vector>

#include "cli/client.h"
#include "cli/formats/input.h"

namespace kernwire::cli {

// The .kernwire files of one import. A file may hold several sources, and a source may be spread
// over several files, in any order.
class Recordings {
 public:
  // Checks the file whole. Throws Error.
  void add(std::unique_ptr<Input> input);
  // Returns the sessions' ids. `name`, unless empty, is for those that are new to the collector.
  std::vector<std::string> upload(Client& client, const std::string& name, bool is_private);

 private:
  struct File {
    fs::path name;
    fs::path plain;
    std::unique_ptr<Input> keeper;  // of `plain`, where that is a temporary copy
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
  v1::UploadReply upload(Client& client, const Source& source) const;

  std::vector<File> files_;
  std::vector<Source> sources_;
};

}  // namespace kernwire::cli

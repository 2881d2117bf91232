#pragma once

#include <string>
#include <vector>

#include "common/import/file_list.h"
#include "common/import/joined_source.h"
#include "common/import/recordings.h"

namespace kernwire::readers {

// The files of one import, read whole before any collector hears of them. The profiles make one
// session, and each recording joins its own. Everything throws Error.
class ReadFiles {
 public:
  struct Options {
    std::string name;          // for every session that is new
    std::string default_name;  // without `name`, the name of the session that the profiles make
    std::string seed;          // 32 bytes, from which that session's ids are derived
  };

  ReadFiles(const FileList& list, ParentLink& parent, const Options& options);

  // It may be called again, with another upload.
  void send(StagedUpload& upload) const;
  // Messages for the user. Without `all`, those that the new session has as notes are left out.
  std::vector<std::string> messages(bool all) const;

 private:
  ScratchFile scratch_;
  Recordings recordings_;
  std::vector<JoinedSource> sources_;
  std::vector<v1::Note> homeless_notes_;  // notes that no new session can hold
};

}  // namespace kernwire::readers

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
    std::string default_name;  // otherwise, for that of the profiles
    std::string seed;          // 32 bytes, from which that session's ids follow
  };

  ReadFiles(const FileList& list, ParentLink& parent, const Options& options);

  // It may be called again, with another upload.
  void send(StagedUpload& upload) const;
  // For the user. Without `all`, it leaves out what the new session has as notes.
  std::vector<std::string> messages(bool all) const;

 private:
  ScratchFile scratch_;
  Recordings recordings_;
  std::vector<JoinedSource> sources_;
  std::vector<v1::Note> homeless_notes_;  // where no profile makes a session for them
};

}  // namespace kernwire::readers

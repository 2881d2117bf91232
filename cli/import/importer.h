#pragma once

#include <string>
#include <vector>

#include "cli/collector/client.h"

namespace kernwire::cli {

struct ImportRequest {
  std::vector<std::string> paths;  // files and folders
  std::string name;                // by default, the first path's
  bool once = false;               // reuse an earlier import of the same contents
  bool says_notes = true;
  bool is_private = false;
};

// Makes one session of all the profiles, and adds each recording to its own. Returns their ids.
// If it fails or is killed, it leaves no new session or source behind.
std::vector<std::string> import_files(Client& client, const ImportRequest& request);

}  // namespace kernwire::cli

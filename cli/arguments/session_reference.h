#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/collector/client.h"
#include "cli/collector/temporary_collector.h"

namespace kernwire::cli {

// Resolves a command's SESSION arguments, and picks one collector that can answer for them all.
//
// An argument may name a profile file or a folder of them. Files are imported into the local
// collector, only once for the same contents, and never go to a shared one. If other arguments name
// a shared collector's sessions, a temporary collector gets the files and a copy of those sessions.
// Everything throws Error.
class OpenSessions {
 public:
  struct Options {
    bool says_notes;    // print the notes of imported files
    bool expects_more;  // add() will be called
  };

  OpenSessions(const Settings& settings, std::vector<std::string> arguments,
               Options options = {.says_notes = true, .expects_more = false});

  Client& client() { return own_ ? *own_ : named_; }
  // What to call each argument in a request to client().
  const std::vector<std::string>& references() const { return references_; }
  // True if the user named a shared collector, but file arguments made client() a local one.
  bool is_kept_here() const { return own_.has_value(); }

  // Adds one more session of the named collector, such as a run that has ended since. Returns what
  // to call it in a request to client().
  std::string add(const std::string& session);
  // The next call opens a new connection.
  void disconnect();

 private:
  bool is_file(const std::string& argument);
  std::string read_profiles(const std::string& path, bool says_notes);

  Client named_;
  const Settings local_;
  std::optional<TemporaryCollector> temporary_;
  std::optional<Client> own_;
  std::vector<std::string> references_;
};

}  // namespace kernwire::cli

#pragma once

#include <string>

#include "cli/client.h"

namespace kernwire::cli {

// What to send the collector for a SESSION argument. If `text` names a profile file or a folder of
// them, that is imported, once for the same contents, and the result is its session's id.
std::string resolve_session(Client& client, const std::string& text, bool says_notes = true);

}  // namespace kernwire::cli

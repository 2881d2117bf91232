#include "cli/session_reference.h"

#include <fmt/format.h>

#include "cli/import/importer.h"
#include "common/error.h"

namespace kernwire::cli {
namespace {

// A session called "saxpy" is meant even beside a program of that name. An imported one that is
// named after the file is not, since the file may have changed.
bool names_a_session(Client& client, const std::string& text) {
  if (text == "last") return true;
  try {
    const v1::Session session = client.get_session(text);
    return session.id() == text || (session.name() == text && session.format().empty());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound && error.code() != ErrorCode::kInvalid) throw;
    return false;
  }
}

}  // namespace

std::string resolve_session(Client& client, const std::string& text) {
  std::error_code unreadable;
  if (!fs::exists(text, unreadable)) return text;
  if (text.find('/') == std::string::npos && names_a_session(client, text)) return text;
  const std::vector<std::string> sessions = import_files(client, {.paths = {text}, .once = true});
  if (sessions.size() == 1) return sessions.front();
  throw Error(
      ErrorCode::kInvalid,
      fmt::format("{} holds {} separate runs, which are now the sessions {}. Name one of them.",
                  text, sessions.size(), fmt::join(sessions, ", ")));
}

}  // namespace kernwire::cli

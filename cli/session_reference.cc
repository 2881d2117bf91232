#include "cli/session_reference.h"

#include <fmt/format.h>

#include "cli/import/importer.h"
#include "common/error.h"

namespace kernwire::cli {
namespace {

std::optional<v1::Session> find_session(Client& client, const std::string& text) {
  try {
    return client.get_session(text);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound && error.code() != ErrorCode::kInvalid) throw;
    return std::nullopt;
  }
}

// A session called "saxpy" is meant even beside a program of that name. An imported one that is
// named after the file is not, since the file may have changed.
bool names_a_session(Client& client, const std::string& text) {
  if (text == "last") return true;
  const auto session = find_session(client, text);
  return session &&
         (session->id() == text || (session->name() == text && session->format().empty()));
}

}  // namespace

std::string resolve_session(Client& client, const std::string& text, bool says_notes) {
  std::error_code unreadable;
  if (!fs::exists(text, unreadable)) {
    if (text.find_first_of("./") == std::string::npos || find_session(client, text)) return text;
    throw Error(
        ErrorCode::kNotFound,
        fmt::format("there is no file or session '{}'. Check the path, or see `kernwire sessions`.",
                    text));
  }
  if (text.find('/') == std::string::npos && names_a_session(client, text)) return text;
  const std::vector<std::string> sessions =
      import_files(client, {.paths = {text}, .once = true, .says_notes = says_notes});
  if (sessions.size() == 1) return sessions.front();
  throw Error(
      ErrorCode::kInvalid,
      fmt::format("{} holds {} separate runs, which are now the sessions {}. Name one of them.",
                  text, sessions.size(), fmt::join(sessions, ", ")));
}

}  // namespace kernwire::cli

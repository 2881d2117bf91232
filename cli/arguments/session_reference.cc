#include "cli/arguments/session_reference.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "cli/import/importer.h"
#include "common/os/error.h"
#include "common/records/record_log.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"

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

// The argument "saxpy" means the session of that name, even if a program called saxpy is in the
// folder. But if the session was imported and named after that file, the file is meant, since it
// may have changed.
bool names_a_session(Client& client, const std::string& text) {
  if (text == "last") return true;
  try {
    const auto session = find_session(client, text);
    return session &&
           (session->id() == text || (session->name() == text && session->format().empty()));
  } catch (const Error& error) {
    if (client.is_local()) throw;
    say(fmt::format("taking {} for the file, since the shared collector can't be asked: {}", text,
                    error.what()));
    return false;
  }
}

// False if the session has no records yet.
bool download(Client& client, const std::string& session, const fs::path& path) {
  v1::ExportRequest request;
  request.set_session(session);
  request.set_form(v1::ExportRequest::RECORDING);
  const UniqueFd file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  write_all(file.get(), record_log_preamble(), path.native());
  bool has_records = false;
  client.export_session(request, [&](const v1::ExportPart& part) {
    write_all(file.get(), record_log_frame(part.entry()), path.native());
    has_records = true;
  });
  return has_records;
}

}  // namespace

OpenSessions::OpenSessions(const Settings& settings, std::vector<std::string> arguments,
                           Options options)
    : named_(settings), local_(settings.with_server("local")), references_(std::move(arguments)) {
  std::vector<std::string*> files, sessions;
  for (std::string& reference : references_)
    (is_file(reference) ? files : sessions).push_back(&reference);
  if (!files.empty()) {
    // Resolve these first, since importing a file changes what `last` means.
    for (std::string* session : sessions) *session = named_.get_session(*session).id();
    if (!named_.is_local()) {
      check_local_settings(local_);
      const bool needs_copies = !sessions.empty() || options.expects_more;
      own_.emplace(needs_copies ? temporary_.emplace(local_).settings() : local_);
    }
  }
  for (std::string* file : files) *file = read_profiles(*file, options.says_notes);
  for (std::string* session : sessions) *session = add(*session);
}

bool OpenSessions::is_file(const std::string& argument) {
  if (std::error_code unreadable; fs::exists(argument, unreadable))
    return argument.find('/') != std::string::npos || !names_a_session(named_, argument);
  if (argument.find_first_of("./") == std::string::npos || find_session(named_, argument))
    return false;
  throw Error(
      ErrorCode::kNotFound,
      fmt::format("there is no file or session '{}'. Check the path, or see `kernwire sessions`.",
                  argument));
}

std::string OpenSessions::read_profiles(const std::string& path, bool says_notes) {
  const std::vector<std::string> sessions =
      import_files(client(), {.paths = {path}, .once = true, .says_notes = says_notes});
  if (sessions.size() > 1) {
    const std::string advice =
        temporary_ ? ". Name the files of one."
                   : fmt::format(", which are now the sessions {}. Name one of them{}.",
                                 fmt::join(sessions, ", "), own_ ? ", with --server local" : "");
    throw Error(ErrorCode::kInvalid,
                fmt::format("{} holds {} separate runs{}", path, sessions.size(), advice));
  }
  if (own_ && !temporary_) {
    say(
        fmt::format("{} is not shared: it is session {} of `--server local`. To share it: "
                    "kernwire import {}",
                    path, sessions.at(0), shell_quote(path)));
  }
  return sessions.at(0);
}

std::string OpenSessions::add(const std::string& session) {
  if (!temporary_) return valid_utf8(session);
  if (named_.get_session(session).state() == "running")
    say("session " + session + " is still running, and its copy holds what has come so far.");
  const fs::path copy = temporary_->settings().local_store() / "copy.kernwire";
  if (!download(named_, session, copy)) {
    throw Error(ErrorCode::kPrecondition,
                "the program of session " + session + " has not started. Try again when it has.");
  }
  return import_files(client(), {.paths = {copy}, .says_notes = false}).at(0);
}

void OpenSessions::disconnect() {
  named_.disconnect();
  client().disconnect();
}

}  // namespace kernwire::cli

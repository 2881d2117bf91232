#include "cli/commands/commands.h"
#include "cli/import/importer.h"
#include "cli/ssh/remote_files.h"
#include "common/os/error.h"
#include "common/terminal/terminal.h"

namespace kernwire::cli {

void add_import(Command& root) {
  Command command = root.add("import", "Import profile files as a session, and print its id",
                             "kernwire import traces/ --name baseline");
  auto& request = command.keep<ImportRequest>();
  command.texts(
      "FILE", request.paths, "",
      "Profiles or .kernwire recordings, or folders of them; HOST:PATH is fetched through ssh");
  command.text("--name", request.name, "NAME", "A name for the session, if the import creates one");
  command.flag("--private", request.is_private,
               "Hide the session from everyone but you and admins");
  command.on_run([&request](const Settings& settings) {
    if (request.paths.empty())
      throw UsageError("no file was given. Try: kernwire import trace.json");
    RemoteFiles copies;
    for (std::string& path : request.paths) path = copies.fetch(path, settings.environment());
    Client client(settings);
    for (const std::string& session : import_files(client, request)) print_data(session + "\n");
    return 0;
  });
}

}  // namespace kernwire::cli

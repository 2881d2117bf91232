#include "cli/commands/commands.h"
#include "cli/import/importer.h"
#include "cli/print/terminal.h"
#include "common/error.h"

namespace kernwire::cli {

void add_import(Command& root) {
  Command command = root.add("import", "Make a session of profile files, and print its id",
                             "kernwire import traces/ --name baseline");
  auto& request = command.keep<ImportRequest>();
  command.texts("FILE", request.paths, "", "Profiles or .kernwire recordings, or folders of them");
  command.text("--name", request.name, "NAME", "A name for a session that is new here");
  command.on_run([&request](const Settings& settings) {
    if (request.paths.empty())
      throw UsageError("no file was given. Try: kernwire import trace.json");
    Client client(settings);
    for (const std::string& session : import_files(client, request)) print_data(session + "\n");
    return 0;
  });
}

}  // namespace kernwire::cli

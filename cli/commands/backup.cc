#include <fcntl.h>

#include "cli/collector/client.h"
#include "cli/commands/commands.h"
#include "common/os/error.h"
#include "common/os/ids.h"
#include "common/terminal/progress_bar.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::cli {
namespace {

// Returns its size.
int64_t receive_backup(Client& client, const fs::path& folder) {
  ProgressBar bar("Copying", 0);
  int64_t bytes = 0;
  fs::path path;
  UniqueFd file;
  client.backup([&](const v1::FilePart& part) {
    if (!stays_within_folder(part.path()))
      throw Error(ErrorCode::kInvalid,
                  "the collector sent a file that does not belong in a store.");
    if (path != folder / part.path()) {
      path = folder / part.path();
      make_directories(path.parent_path());
      file = open_file(path, O_WRONLY | O_CREAT | O_EXCL);
    }
    write_all(file.get(), part.data(), path.native());
    bar.show(bytes += std::ssize(part.data()));
  });
  for (const auto& entry : fs::recursive_directory_iterator(folder)) sync_path(entry.path());
  sync_path(folder);
  return bytes;
}

int back_up(const Settings& settings, const std::string& output) {
  if (output.empty()) throw UsageError("a backup needs a new folder: kernwire backup -o DIR");
  const fs::path folder = (fs::absolute(output) / "").lexically_normal().parent_path();
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)))
    throw UsageError(output + " exists, and was left alone. Give -o a new folder.");
  // It gets its name only when it is whole.
  const fs::path partial = folder.string() + ".partial-" + new_session_id();
  const std::shared_ptr<void> tidy(nullptr, [&partial](void*) { remove_quietly(partial); });
  make_directories(partial);
  Client client(settings);
  const int64_t bytes = receive_backup(client, partial);
  if (rename(partial.c_str(), folder.c_str()) != 0) throw_errno("cannot write " + output);
  sync_path(folder.parent_path());
  say("copied " + format_size(bytes) + " to " + output +
      (client.is_local() ? "" : ", with the collector's private key") +
      ". To restore it: kernwire-server --data NEW --restore " + shell_quote(output));
  return 0;
}

}  // namespace

void add_backup(Command& root) {
  Command command =
      root.add("backup", "Copy the collector's whole store without stopping the collector",
               "kernwire backup -o /backups/kernwire-monday");
  auto& output = command.keep<std::string>();
  command.text("--output,-o", output, "DIR", "The folder to create for the backup");
  command.on_run([&output](const Settings& settings) { return back_up(settings, output); });
}

}  // namespace kernwire::cli

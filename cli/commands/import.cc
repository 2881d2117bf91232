#include <set>
#include "cli/client.h"
#include "cli/commands/commands.h"
#include "cli/print/terminal.h"
#include "common/error.h"
#include "common/record_log.h"
#include "common/run_spec.h"
#include "common/units.h"

namespace kernwire::cli {
namespace {

struct ImportOptions {
  std::vector<std::string> files;
  std::string name;
};

struct Recording {
  fs::path path;
  v1::SourceHeader header;
  uint64_t first_sequence = 0;
};

Recording examine(const fs::path& path) {
  RecordLogReader reader(path);
  const auto first = reader.next();
  if (!first || !first->has_header()) {
    throw Error(
        ErrorCode::kInvalid,
        path.string() + " is damaged at its start, which says what run it is from. Copy it again.");
  }
  return {path, first->header(), reader.next_batch().value_or(v1::EncodedBatch()).sequence()};
}

void upload(Client& client, const Recording& recording) {
  RecordLogReader reader(recording.path);
  client.upload(recording.header, [&] { return reader.next_batch(); });
  if (const uint64_t bytes = reader.damaged_bytes() + reader.tail_bytes(); bytes > 0) {
    say(recording.path.string() + " has " + format_size(static_cast<int64_t>(bytes)) +
        " that are damaged or cut short. Every whole batch in it was imported.");
  }
}

int import_files(const Settings& settings, const ImportOptions& options) {
  check_label("the session's name", options.name);
  std::vector<Recording> recordings;
  std::ranges::transform(options.files, std::back_inserter(recordings), examine);
  // The collector takes a source's batches only in order.
  std::ranges::stable_sort(recordings, {}, &Recording::first_sequence);
  Client client(settings);
  std::set<std::string> sessions;
  for (Recording& recording : recordings) {
    if (!options.name.empty()) recording.header.mutable_run()->set_name(options.name);
    upload(client, recording);
    sessions.insert(recording.header.session());
  }
  for (const std::string& session : sessions) print_data(session + "\n");
  return 0;
}

}  // namespace

void add_import(Command& root) {
  Command command = root.add("import", "Add recordings to their sessions, and print the ids",
                             "kernwire import kernwire-7f3k9q2m.kernwire");
  auto& options = command.keep<ImportOptions>();
  command.texts("FILE", options.files, "", "Recordings, which end in .kernwire");
  command.text("--name", options.name, "NAME", "A name for a session that is new here");
  command.on_run([&options](const Settings& settings) { return import_files(settings, options); });
}

}  // namespace kernwire::cli

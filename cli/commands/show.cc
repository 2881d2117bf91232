#include "cli/client.h"
#include "cli/commands/commands.h"
#include "cli/print/narrative.h"
#include "cli/print/session_table.h"
#include "cli/print/terminal.h"

namespace kernwire::cli {
namespace {

constexpr size_t kMostUnfinishedShown = 40;

struct ShowOptions {
  std::string session;
  Format format = Format::kTable;
};

int show(const Settings& settings, const ShowOptions& options) {
  Client client(settings);
  const v1::Session session = client.get_session(options.session);
  std::vector<Table> tables =
      client.report(session.id(), {"overview", "notes", "processes", "devices", "unfinished"}, 0);
  const Table about = session_table({session});
  if (!is_for_people(options.format)) {
    tables.insert(tables.begin(), about);
    write_tables(options.format, tables, print_data);
    return 0;
  }
  Narrative out(options.format, wants_colour(STDOUT_FILENO, settings.environment()), print_data);
  out.section(tables.at(0));
  const Row& row = about.rows.front();
  const std::string hosts = about.text(row, "hosts");
  out.line("Started: " + local_time(session.started_at_ns()) + " by " + session.owner() +
           (hosts.empty() ? "" : " on " + hosts));
  if (!session.tags().empty()) out.line("Tags: " + about.text(row, "tags"));
  if (!session.environment().empty()) out.line("Environment: " + about.text(row, "environment"));
  for (size_t i = 1; i < tables.size(); ++i) {
    out.section(tables[i], tables[i].name == "unfinished" ? kMostUnfinishedShown : 0);
  }
  return 0;
}

}  // namespace

void add_show(Command& root) {
  Command command =
      root.add("show", "Show a session's processes, devices and notes", "kernwire show last");
  auto& options = command.keep<ShowOptions>();
  command.session(options.session);
  command.format(options.format);
  command.on_run([&options](const Settings& settings) { return show(settings, options); });
}

}  // namespace kernwire::cli

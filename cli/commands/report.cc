#include "cli/client.h"
#include "cli/commands/commands.h"
#include "cli/print/narrative.h"
#include "cli/print/terminal.h"
#include "cli/session_reference.h"
#include "common/text.h"

namespace kernwire::cli {
namespace {

constexpr int64_t kRowsAtAGlance = 15;

struct ReportOptions {
  std::string session;
  std::vector<std::string> sections;
  int64_t limit = -1;
  Format format = Format::kTable;
};

int report(const Settings& settings, const ReportOptions& options) {
  std::vector<std::string> sections;
  for (const std::string& list : options.sections) {
    std::ranges::move(split(list, ','), std::back_inserter(sections));
  }
  const bool for_people = is_for_people(options.format);
  const int64_t limit = options.limit >= 0               ? options.limit
                        : for_people && sections.empty() ? kRowsAtAGlance
                                                         : 0;
  Client client(settings);
  // One more row tells whether any is left out.
  const std::vector<Table> tables =
      client.report(resolve_session(client, options.session), sections,
                    for_people && limit > 0 ? limit + 1 : limit);
  if (for_people) {
    Narrative out(options.format, wants_colour(STDOUT_FILENO, settings.environment()), print_data);
    for (const Table& table : tables) {
      out.section(table, limit);
      if (table.rows.empty() && !sections.empty()) say("the section " + table.name + " is empty.");
    }
  } else if (sections.size() == 1) {
    write_table(options.format, tables.at(0), print_data);
  } else {
    write_tables(options.format, tables, print_data);
  }
  return 0;
}

}  // namespace

void add_report(Command& root) {
  Command command = root.add("report", "Show where a session's time went",
                             "kernwire report last --section kernels --format csv");
  auto& options = command.keep<ReportOptions>();
  command.session(options.session);
  command.texts("--section", options.sections, "NAME",
                "Only this: overview, notes, busy, kernels, transfers, api_calls, ranges, "
                "processes, devices or unfinished");
  command.count("--limit", options.limit, "Rows of each section; 0 for all");
  command.format(options.format);
  command.on_run([&options](const Settings& settings) { return report(settings, options); });
}

}  // namespace kernwire::cli

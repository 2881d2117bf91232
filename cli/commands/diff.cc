#include <charconv>
#include <cmath>

#include "cli/arguments/session_reference.h"
#include "cli/commands/commands.h"
#include "cli/print/diff_text.h"
#include "common/os/error.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

constexpr int kExitRegression = 3;
constexpr int kExitInconclusive = 4;
// So that an empty variable in a script can't switch the gate off, or choose another session.
constexpr std::string_view kNotGiven("\0", 1);

struct DiffOptions {
  std::string base{kNotGiven}, candidate{kNotGiven}, fail_over{kNotGiven};
  std::string step;
  int64_t limit = -1;
  Format format = Format::kTable;
};

// The sign is required, since a bare 0.05 could mean 5% or 0.05%.
double parse_percentage(const std::string& text) {
  const std::string_view number = trim(text);
  double value = -1;
  const char* end = std::from_chars(number.begin(), number.end(), value).ptr;
  if (trim({end, number.end()}) != "%" || !std::isfinite(value) || value < 0) {
    throw UsageError("--fail-over takes a percentage such as 5%, and not '" + text + "'.");
  }
  return value / 100;
}

int diff(const Settings& settings, const DiffOptions& options) {
  v1::DiffRequest request;
  if (options.fail_over != kNotGiven) request.set_fail_over(parse_percentage(options.fail_over));
  request.set_step(valid_utf8(options.step));
  if (options.base.empty() || options.candidate.empty())
    throw UsageError("a session's name is empty. Give one, or leave it out.");
  std::vector<std::string> arguments;
  if (options.base != kNotGiven)
    arguments = {options.base, options.candidate == kNotGiven ? "last" : options.candidate};
  OpenSessions sessions(settings, arguments);
  if (!arguments.empty()) {
    request.set_base(sessions.references().at(0));
    request.set_candidate(sessions.references().at(1));
  }

  std::vector<Table> tables = sessions.client().diff(request);
  const Table verdict = diff_table(tables, "verdict");
  const Row& row = verdict.rows.at(0);
  if (options.candidate == kNotGiven &&
      verdict.text(row, "base_session") == verdict.text(row, "new_session")) {
    throw Error(ErrorCode::kPrecondition,
                "session " + verdict.text(row, "base_session") +
                    " is both the base and your last session, so there is nothing to compare. Make "
                    "the new run first, or name it: kernwire diff BASE NEW");
  }
  if (is_for_people(options.format)) {
    print_diff(tables, options.format, wants_colour(STDOUT_FILENO, settings.environment()),
               options.limit < 0 ? kChangesShown : options.limit, print_data);
  } else {
    for (Table& table : tables) {
      const bool is_long = table.name == "kernels" || table.name == "ranges";
      if (is_long && options.limit > 0 && std::ssize(table.rows) > options.limit)
        table.rows.resize(options.limit);
    }
    write_tables(options.format, tables, print_data);
  }
  const std::string gate = verdict.text(row, "gate");
  if (!request.has_fail_over() || gate == "pass") return 0;
  // The result may have gone to a file, and the CI log must still say why.
  if (isatty(STDOUT_FILENO) == 0) say(gate + ": " + verdict.text(row, "reason"));
  return gate == "regression" ? kExitRegression : kExitInconclusive;
}

}  // namespace

void add_diff(Command& root) {
  Command command = root.add("diff", "Compare two sessions, and tell real changes from noise",
                             "kernwire diff baseline last --fail-over 5% --format markdown");
  auto& options = command.keep<DiffOptions>();
  command.text("BASE", options.base, "",
               "The session or profile file to compare against; by default, the run of the same "
               "command before NEW");
  command.text("NEW", options.candidate, "",
               "The session or profile file to judge; by default, `last`");
  command.text("--fail-over", options.fail_over, "PERCENT",
               "Exit with 3 if NEW is slower by more than this, and with 4 if the comparison is "
               "inconclusive");
  command.text("--step", options.step, "PATTERN",
               "The range or kernel that marks each step (iteration)");
  command.count("--limit", options.limit,
                "How many kernels and how many ranges to list; 0 for all");
  command.format(options.format);
  command.on_run([&options](const Settings& settings) { return diff(settings, options); });
}

}  // namespace kernwire::cli

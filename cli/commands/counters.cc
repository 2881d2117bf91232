#include "cli/commands/commands.h"

#include <fmt/format.h>

#include "cli/print/narrative.h"
#include "common/cuda/counter_names.h"
#include "common/launch/run_spec.h"
#include "common/os/spawn.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::cli {
namespace {

struct CountersOptions {
  Words search, plan;
  std::string chip, cupti;
  Format format = Format::kTable;
};

// CUPTI is loaded in kernwire-helper, since some releases crash without a driver.
std::vector<Words> ask_helper(const Settings& settings, const CountersOptions& options,
                              const std::string& question, const Words& words) {
  SpawnOptions helper{
      .argv = {installed_file("lib/kernwire/kernwire-helper"), "counters", question, options.chip},
      .environment = settings.environment()};
  helper.argv.insert(helper.argv.end(), words.begin(), words.end());
  helper.environment.unset("CUDA_INJECTION64_PATH");
  if (!options.cupti.empty()) helper.environment.set("KERNWIRE_CUPTI", options.cupti);
  Pipe output = make_pipe();
  helper.stdio[1] = output.write.get();
  const pid_t pid = spawn(helper);
  output.write.reset();
  std::string text;
  std::array<char, 65536> buffer{};
  for (ssize_t got = 0; (got = read(output.read.get(), buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), got);
  }
  wait_for_exit(pid);

  std::vector<Words> lines;
  std::string failure = "CUPTI crashed";
  for (const std::string& line : split(text, '\n')) {
    Words& fields = lines.emplace_back();
    for (const std::string& field : split(line, '\t')) fields.emplace_back(trim(field));
    if (line == "done") return lines;
    if (fields.size() == 2 && fields[0] == "invalid") throw UsageError(fields[1]);
    if (fields.size() == 2 && fields[0] == "failed") failure = fields[1];
  }
  throw Error(ErrorCode::kUnavailable,
              "the counters can't be listed: " + failure +
                  ". Listing them needs CUPTI 12.6 Update 2 or newer, and no newer than 13.1 if "
                  "the host has no driver. Get one from the CUDA toolkit or `pip install "
                  "nvidia-cuda-cupti-cu12`, and name it with --cupti.");
}

std::vector<Words> lines_of(const std::vector<Words>& lines, const std::string& kind) {
  std::vector<Words> chosen;
  for (const Words& fields : lines) {
    if (!fields.empty() && fields[0] == kind) chosen.push_back(fields);
  }
  return chosen;
}

int show_plan(const Settings& settings, const CountersOptions& options) {
  const Words names = split_counter_list(fmt::to_string(fmt::join(options.plan, ",")));
  check_counter_names(names);
  const std::vector<Words> lines = ask_helper(settings, options, "plan", names);
  const Words chip = lines_of(lines, "chip").at(0);
  const int64_t passes = parse_integer(chip.at(2)).value_or(0);
  Table table{"plan", {"counter", "metrics", "approximation", "chip", "passes"}};
  Words approximations;
  for (const Words& fields : lines_of(lines, "counter")) {
    const std::string approximation = recipe_for(fields.at(1)).approximation;
    table.rows.push_back(
        {fields[1], split(fields.at(2), ','), text_or_null(approximation), chip[1], passes});
    if (!approximation.empty()) approximations.push_back(fields[1] + " " + approximation + ".");
  }
  if (!is_for_people(options.format)) return print_listing(table, options.format), 0;

  // One metric on each line. None is listed for a counter that is itself a metric.
  Table shown{"plan", {"counter", "worked_out_from"}};
  bool is_derived = false;
  for (const Row& row : table.rows) {
    std::string name = table.text(row, "counter");
    for (const std::string& metric : std::get<Words>(table.at(row, "metrics"))) {
      const std::string source = metric == name ? "" : metric;
      is_derived = is_derived || !source.empty();
      shown.rows.push_back({std::exchange(name, ""), source});
    }
  }
  Narrative out(options.format, false, print_data);
  out.line(fmt::format("{} in {} on {}", counted(std::ssize(table.rows), "counter"),
                       counted(passes, "pass", "passes"), chip[1]));
  out.blank_line();
  out.table(shown, is_derived ? shown.columns : Words{"counter"});
  if (!approximations.empty()) out.blank_line();
  for (const std::string& sentence : approximations) out.line("Approximate: " + sentence);
  return 0;
}

int show_search(const Settings& settings, const CountersOptions& options) {
  const std::vector<Words> lines = ask_helper(settings, options, "search", options.search);
  Table table{"counters", {"name", "kind", "unit", "description"}};
  for (const Words& fields : lines_of(lines, "found")) {
    table.rows.push_back({fields.at(1), fields.at(2), text_or_null(fields.at(3)), fields.at(4)});
  }
  if (table.rows.empty()) {
    say(fmt::format("no counter of {} mentions {}. Try fewer or shorter words.",
                    lines_of(lines, "chip").at(0).at(1), shell_join(options.search)));
  }
  if (!table.rows.empty() || !is_for_people(options.format)) {
    print_listing(table, options.format, {"name", "kind", "description"});
  }
  return 0;
}

}  // namespace

void add_counters(Command& root) {
  Command command =
      root.add("counters", "Search hardware counters, or see what a list of them would collect",
               "kernwire counters --chip GH100 dram bytes\n"
               "  kernwire counters --chip GH100 --plan memory,gld_coherent");
  auto& options = command.keep<CountersOptions>();
  command.texts("[WORD]", options.search, "",
                "Words that a counter's name or description must contain");
  command.text("--chip", options.chip, "CHIP",
               "The GPU chip, such as GH100 or H100; by default, the one in this host");
  command.texts("--plan", options.plan, "LIST", "Show what `run --counters LIST` would collect");
  command.text("--cupti", options.cupti, "PATH", "The libcupti to ask, or its folder");
  command.format(options.format);
  command.on_run([&options](const Settings& settings) {
    if (options.plan.empty()) return show_search(settings, options);
    if (!options.search.empty())
      throw UsageError(
          "give --plan or words to search for, and not both. Separate the counters in --plan with "
          "commas.");
    return show_plan(settings, options);
  });
}

}  // namespace kernwire::cli

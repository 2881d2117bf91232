#include "cli/print/kernel_limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/schema/notes.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

constexpr size_t kLongestLabel = 48;
constexpr size_t kExplainedAtAGlance = 3;

// What would raise the row's occupancy. Null if nothing would.
Cell remedy(const Table& table, const Row& row) {
  if (const auto* better = std::get_if<double>(&table.at(row, "better_occupancy"))) {
    return fmt::format("{} threads: {:.0f}%", table.text(row, "better_block_size"), 100 * *better);
  }
  const std::string registers = table.text(row, "better_registers");
  return registers.empty() ? Cell() : registers + " registers";
}

}  // namespace

void print_counters(Narrative& out, const Table& counters, size_t explained) {
  out.title(counters);
  out.table(counters, {}, kLongestLabel);
  out.blank_line();
  std::set<std::string> sets;
  for (size_t i = 0; i < std::min(explained, counters.rows.size()); ++i) {
    const Row& row = counters.rows[i];
    const std::string limit = counters.text(row, "limited_by");
    Words paragraphs = {counters.text(row, "evidence")};
    if (const std::string fix = counters.text(row, "fix"); !fix.empty()) {
      paragraphs.push_back("Fix: " + fix);
    }
    const std::string label = shortened(counters.text(row, "label"), kLongestLabel);
    out.item(static_cast<int>(i) + 1,
             limit == "unknown" ? fmt::format("These counters can't tell what limits {}:", label)
                                : fmt::format("{} is limited by {}:", label, limit),
             paragraphs);
    for (const std::string& set : split(counters.text(row, "collect"), ',')) sets.insert(set);
  }
  if (!sets.empty()) {
    out.line(fmt::format("To tell more: kernwire run --counters {}", fmt::join(sets, ",")));
  }
}

void print_counters_at_a_glance(Narrative& out, const Table& counters) {
  if (counters.rows.empty()) return;
  print_counters(out, counters, kExplainedAtAGlance);
  if (counters.rows.size() > kExplainedAtAGlance || counters.rows_left_out)
    out.line("… and more in the report's --section counters");
}

void say_counter_notes(const Table& notes, bool wants_counters) {
  std::set<std::string> said;
  for (const Row& row : notes.rows) {
    const std::string code = notes.text(row, "code");
    const bool matters =
        code == notes::kCounterRun.code || (wants_counters && code.starts_with("counters_"));
    if (matters && said.insert(code).second) {
      say(fmt::format("[{}] {}", code, notes.text(row, "message")));
    }
  }
}

void print_occupancy(Narrative& out, Table occupancy) {
  bool resizes_shared = false;
  for (Row& row : occupancy.rows) {
    resizes_shared = resizes_shared || (occupancy.integer(row, "better_block_size") &&
                                        occupancy.integer(row, "shared_bytes") > 0);
    row.push_back(remedy(occupancy, row));
  }
  occupancy.columns.emplace_back("raised_by");
  Words columns = without(shown_columns(occupancy), {"better_block_size", "better_occupancy"});
  if (std::ranges::any_of(occupancy.rows, [](const Row& row) { return row.back().index() != 0; }))
    columns.insert(columns.end() - 1, "raised_by");
  out.title(occupancy);
  out.table(occupancy, columns, kLongestLabel);
  if (resizes_shared)
    out.line("The suggested block sizes assume that the kernel's shared memory would not grow.");
}

void print_roofline(Narrative& out, const Table& roofline) {
  out.title(roofline);
  out.table(roofline, {}, kLongestLabel);
}

}  // namespace kernwire::cli

#include "cli/print/report_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/print/kernel_limits.h"
#include "common/values/units.h"

namespace kernwire::cli {
namespace {

constexpr size_t kMostRows = 40;
constexpr double kSmallestBranch = 0.01;

std::string duration(const Table& table, const Row& row, const char* column) {
  return format_duration(table.number(row, column));
}

void print_advice(Narrative& out, const Table& table) {
  out.title(table);
  int position = 0;
  for (const Row& row : table.rows) {
    const std::string rule = table.text(row, "rule");
    std::string where;
    if (const int64_t ranks = table.number(row, "ranks"); ranks > 1) {
      where = fmt::format(" on rank {}, the worst of {}", table.text(row, "rank"), ranks);
    } else if (ranks == 1 && table.number(row, "job_ranks") > 1 && rule != "straggler") {
      where = " on rank " + table.text(row, "rank");
    }
    const std::string stake =
        rule == "memory_leak" ? "Memory grows"
                              : fmt::format("Up to {} ({:.0f}%)", duration(table, row, "saving_ns"),
                                            100 * table.fraction(row, "share"));
    out.item(++position, fmt::format("{}{} [{}]:", stake, where, rule),
             {table.text(row, "evidence"), "Fix: " + table.text(row, "fix")});
  }
}

void print_hang(Narrative& out, const Table& table) {
  const Row& row = table.rows.front();
  std::string text = fmt::format("Collective {} ({}) never finished. Waiting in it: {}.",
                                 table.text(row, "collective"), table.text(row, "operation"),
                                 table.text(row, "waiting"));
  if (const std::string ranks = table.text(row, "missing"); !ranks.empty()) {
    text += " Never reached it: " + ranks + ".";
  }
  if (const std::string ranks = table.text(row, "not_recorded"); !ranks.empty()) {
    text += " Not recorded: " + ranks + ".";
  }
  out.line(text + " This is inferred from the order of each rank's communication kernels.");
}

void print_ranks(Narrative& out, const Table& table) {
  out.title(table);
  out.table(table);
  const auto matched_by_order = [&](const Row& row) {
    return table.number(row, "matched") > 0 && table.text(row, "matched_by") == "order of kernels";
  };
  if (std::ranges::any_of(table.rows, matched_by_order)) {
    out.line("Who waited for whom is inferred from the order and times of communication kernels.");
  }
  if (std::ranges::any_of(table.rows,
                          [&](const Row& row) { return table.number(row, "matched") == 0; })) {
    out.line("Waiting is unknown where no other GPU is known to have run the same collectives.");
  }
  int64_t collectives = 0;
  int64_t matched = 0;
  for (const Row& row : table.rows) {
    collectives += table.number(row, "collectives");
    matched += table.number(row, "matched");
  }
  if (matched > 0 && matched < collectives) {
    out.line(fmt::format("The waits are those of the {} of {} kernels whose peers were found.",
                         matched, collectives));
  }
}

void print_transfers(Narrative& out, const Table& table) {
  int64_t repeats = 0;
  for (const Row& row : table.rows) repeats += table.number(row, "repeats");
  out.section(table);
  if (repeats == 0) return;
  out.line("Copies in CUDA graphs that were reported twice count once. That leaves out " +
           counted(repeats, "record") + ".");
}

void print_memory(Narrative& out, const Table& table) {
  const auto is_partial = [&](const Row& row) {
    return table.text(row, "recorded_only") == "true";
  };
  const bool has_totals = !std::ranges::all_of(table.rows, is_partial);
  Words columns = shown_columns(table);
  if (has_totals) columns = without(columns, {"live_at_exit", "allocated_bytes"});
  out.title(table);
  out.table(table, columns);
  if (std::ranges::none_of(table.rows, is_partial)) return;
  out.line(fmt::format("{} counts only what was allocated while recording.",
                       has_totals ? "A peak with no reserved figure" : "The peak"));
}

void print_tree(Narrative& out, Table table) {
  const auto names = std::ranges::find(table.columns, "name") - table.columns.begin();
  for (Row& row : table.rows) {
    std::string indent;
    for (int64_t level = table.number(row, "depth"); level > 0; --level) indent += "· ";
    row.at(names) = indent + table.text(row, "name");
  }
  const bool has_gpu = std::ranges::any_of(
      table.rows, [&](const Row& row) { return table.number(row, "gpu_operations") > 0; });
  const Words columns = shown_columns(table);
  out.title(table);
  out.table(table, has_gpu ? columns : without(columns, {"gpu_share", "gpu_ns"}));
}

// A branch is never larger than its parent, so what is left is still a tree.
void print_large_branches(Narrative& out, Table table) {
  const size_t pruned = std::erase_if(table.rows, [&](const Row& row) {
    return table.fraction(row, "share") < kSmallestBranch &&
           table.fraction(row, "gpu_share") < kSmallestBranch;
  });
  print_tree(out, table);
  if (pruned == 0) return print_rows_left_out(out, table);
  // Those that the limit cut are smaller still.
  out.line(
      fmt::format("… and {} under 1%: --limit 0 shows all",
                  format_count(static_cast<int64_t>(pruned + table.rows_left_out.value_or(0)))));
}

void print_odd_steps(Narrative& out, Table table) {
  const size_t ordinary = std::erase_if(
      table.rows, [&](const Row& row) { return table.text(row, "outlier") != "true"; });
  const size_t outliers = table.rows.size();
  std::ranges::stable_sort(table.rows, std::greater(), [&](const Row& row) {
    return std::pair(table.fraction(row, "times_median"), table.number(row, "duration_ns"));
  });
  table.rows.resize(std::min(outliers, kMostRows));
  out.section(table);
  if (outliers > kMostRows) {
    out.line("… and " + counted(static_cast<int64_t>(outliers - kMostRows), "faster outlier"));
  }
  if (ordinary > 0) {
    out.line(fmt::format("… and {} near the median: --limit 0 shows all",
                         counted(static_cast<int64_t>(ordinary), "step")));
  }
}

using Printers = std::map<std::string, std::function<void(Narrative&, const Table&)>>;

// The sections that are more than a table.
const Printers kPrinters = {
    {"advice", print_advice},
    {"counters", [](Narrative& out, const Table& table) { print_counters(out, table, SIZE_MAX); }},
    {"findings", print_advice},
    {"hang", print_hang},
    {"memory", print_memory},
    {"occupancy", print_occupancy},
    {"ranges", print_tree},
    {"ranks", print_ranks},
    {"roofline", print_roofline},
    {"transfers", print_transfers}};

// These print for themselves how many rows they leave out.
const Printers kCondensers = {{"ranges", print_large_branches}, {"steps", print_odd_steps}};

}  // namespace

void print_section(Narrative& out, const Table& table, bool may_condense) {
  if (table.rows.empty()) return;
  if (may_condense && table.rows.size() > kMostRows && kCondensers.contains(table.name))
    return kCondensers.at(table.name)(out, table);
  kPrinters.contains(table.name) ? kPrinters.at(table.name)(out, table) : out.section(table);
  print_rows_left_out(out, table);
}

void print_rows_left_out(Narrative& out, const Table& table) {
  if (!table.rows_left_out) return;
  const auto rows = static_cast<int64_t>(*table.rows_left_out);
  out.line(fmt::format("… and {}more: --section {} --limit 0 shows all",
                       rows > 0 ? format_count(rows) + " " : "", table.name));
}

void print_start_up(Narrative& out, const Table& start_up) {
  constexpr double kWorthALine = 0.03;
  if (start_up.rows.empty()) return;
  const Row& row = start_up.rows.front();
  const double share = start_up.fraction(row, "share");
  if (share < kWorthALine) return;
  out.blank_line();
  out.line(fmt::format("Start-up before the first step took {} ({:.0f}%). Advice leaves it out.",
                       duration(start_up, row, "duration_ns"), 100 * share));
}

std::string explain_empty_section(const Table& table) {
  return "the section " + table.name + " is empty" +
         (table.section != nullptr ? ": " + table.section->empty : "") + ".";
}

}  // namespace kernwire::cli

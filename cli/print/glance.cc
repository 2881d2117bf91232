#include "cli/print/glance.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/print/kernel_limits.h"
#include "cli/print/report_text.h"
#include "cli/print/sections.h"
#include "cli/print/time_bars.h"
#include "common/values/units.h"

namespace kernwire::cli {
namespace {

constexpr size_t kLongestName = 64;

void print_top_kernels(Narrative& out, const Table& kernels) {
  out.title(kernels.rows_left_out
                ? fmt::format("top kernels, of {}", kernels.rows.size() + *kernels.rows_left_out)
                : "kernels");
  out.table(kernels, {"share", "total_ns", "count", "median_ns", "label"}, kLongestName);
}

void print_step_time(Narrative& out, const Table& table) {
  const Row& row = *std::ranges::max_element(
      table.rows, {}, [&](const Row& process) { return table.number(process, "median_ns"); });
  const auto duration = [&](const char* column) {
    return format_duration(table.number(row, column));
  };
  const int64_t count = table.number(row, "count");
  if (count < 2) return;
  const int64_t outliers = table.number(row, "outliers");
  out.line(fmt::format("{} of '{}'{}: median {}, from {} to {}{}", counted(count, "step"),
                       table.text(row, "name"),
                       table.rows.size() > 1 ? " in the slowest process" : "",
                       duration("median_ns"), duration("min_ns"), duration("max_ns"),
                       outliers > 0 ? ", " + counted(outliers, "outlier") : ""));
}

// Shorter than what --section prints.
const std::map<std::string, void (*)(Narrative&, const Table&)> kShortForms = {
    {"counters", print_counters_at_a_glance},
    {"kernels", print_top_kernels},
    {"start_up", print_start_up},
    {"step_summary", print_step_time},
    {"utilization", print_time_bars}};

}  // namespace

void Glance::print(const Table& table) {
  if (table.rows.empty()) return;
  const auto short_form = kShortForms.find(table.name);
  short_form != kShortForms.end() ? short_form->second(out_, table)
                                  : print_section(out_, table, false);
  see_also_ = table.section != nullptr ? table.section->see_also : Words();
  if (!see_also_.empty()) see_also_.insert(see_also_.begin(), table.name);
}

void Glance::finish() {
  Words offered;
  for (const Section& section : known_sections().all()) {
    if (section.offered_place) offered.push_back(section.name);
  }
  out_.blank_line();
  out_.line(fmt::format("More with --section: {}",
                        fmt::join(see_also_.empty() ? offered : see_also_, ", ")));
}

}  // namespace kernwire::cli

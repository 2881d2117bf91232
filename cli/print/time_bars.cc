#include "cli/print/time_bars.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/values/units.h"

namespace kernwire::cli {
namespace {

constexpr size_t kBarCells = 30;
constexpr size_t kMostBars = 2;

// Compute, communication, copies and idle. Time that falls under several counts under the first of
// them.
struct TimeShares {
  void add(const Table& table, const Row& row) {
    parts[0] += static_cast<double>(table.number(row, "compute_ns"));
    parts[1] += static_cast<double>(table.number(row, "communication_ns") -
                                    table.number(row, "overlap_ns"));
    parts[2] += static_cast<double>(table.number(row, "copies_ns"));
    parts[3] += static_cast<double>(table.number(row, "idle_ns"));
  }
  double share(size_t part) const {
    return parts[part] / std::max(1.0, parts[0] + parts[1] + parts[2] + parts[3]);
  }

  std::array<double, 4> parts{};
};

TimeShares shares_of(const Table& table, const Row& row) {
  TimeShares shares;
  shares.add(table, row);
  return shares;
}

std::string bar(const TimeShares& shares) {
  constexpr std::array kShades = {"█", "▓", "▒", "░"};
  constexpr std::array kNames = {"compute", "communication", "copies", "idle"};
  std::string cells;
  std::string legend;
  double reached = 0;
  int64_t drawn = 0;
  for (size_t part = 0; part < kShades.size(); ++part) {
    const double share = shares.share(part);
    reached += share;
    for (; drawn < std::lround(reached * kBarCells); ++drawn) cells += kShades[part];
    if (share == 0 && part == 1) continue;
    legend += fmt::format("  {} {} {:.{}f}%", kShades[part], kNames[part], 100 * share,
                          share > 0 && share < 0.01 ? 1 : 0);
  }
  return cells + legend;
}

std::string gpu_title(const Table& table, const Row& row) {
  std::string title = "GPU " + table.text(row, "device");
  if (const std::string name = table.text(row, "name"); !name.empty()) title += " (" + name + ")";
  if (const auto rank = table.integer(row, "rank"))
    return fmt::format("{} of rank {}", title, *rank);
  const bool many_hosts =
      table.text(table.rows[0], "host") != table.text(table.rows.back(), "host");
  return many_hosts ? title + " on " + table.text(row, "host") : title;
}

void print_bar(Narrative& out, const Table& table, const Row& row, const std::string& lead = "") {
  const int64_t excluded = table.number(row, "excluded_ns");
  out.line(fmt::format(
      "{}{}: {} from its first work to its last{}", lead, gpu_title(table, row),
      format_duration(table.number(row, "span_ns")),
      excluded > 0 ? ", less " + format_duration(excluded) + " paused or filtered out" : ""));
  out.line(bar(shares_of(table, row)));
}

}  // namespace

void print_time_bars(Narrative& out, const Table& utilization) {
  if (utilization.rows.empty()) return;
  out.blank_line();
  if (utilization.rows.size() <= kMostBars) {
    for (const Row& row : utilization.rows) print_bar(out, utilization, row);
    return;
  }
  TimeShares all;
  for (const Row& row : utilization.rows) all.add(utilization, row);
  out.line(fmt::format("All {} GPUs together:", utilization.rows.size()));
  out.line(bar(all));
  const auto idle_share = [&](const Row& row) { return shares_of(utilization, row).share(3); };
  print_bar(out, utilization, *std::ranges::max_element(utilization.rows, {}, idle_share),
            "The most idle, ");
}

}  // namespace kernwire::cli

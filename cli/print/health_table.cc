#include "cli/print/health_table.h"

#include <algorithm>

namespace kernwire::cli {
namespace {

// "heat, power", or nothing.
std::string throttling_of(const Table& table, const Row& row) {
  std::string causes;
  for (const std::string cause : {"hardware", "heat", "power"}) {
    const auto* flag = std::get_if<double>(&table.at(row, "throttled_by_" + cause));
    if (flag != nullptr && *flag > 0) causes += (causes.empty() ? "" : ", ") + cause;
  }
  return causes;
}

}  // namespace

const Words& health_metrics() {
  static const Words kMetrics = {"gpu_utilization_share", "memory_utilization_share",
                                 "memory_used_bytes",     "memory_total_bytes",
                                 "power_watts",           "power_limit_watts",
                                 "sm_clock_mhz",          "sm_clock_max_mhz",
                                 "memory_clock_mhz",      "temperature_celsius",
                                 "throttled_by_power",    "throttled_by_heat",
                                 "throttled_by_hardware", "throttled_by_setting"};
  return kMetrics;
}

void add_health_columns(Table& shown, const Table& readings) {
  const auto add = [&](const std::string& column, const auto& cell_of) {
    std::vector<Cell> cells(shown.rows.size());
    for (size_t i = 0; i < std::min(cells.size(), readings.rows.size()); ++i) {
      cells[i] = cell_of(readings.rows[i]);
    }
    if (std::ranges::all_of(cells, [](const Cell& cell) { return cell.index() == 0; })) return;
    shown.columns.push_back(column);
    for (size_t i = 0; i < cells.size(); ++i) shown.rows[i].push_back(std::move(cells[i]));
  };
  for (const char* metric : {"gpu_utilization_share", "memory_used_bytes", "power_watts",
                             "sm_clock_mhz", "temperature_celsius", "processes"}) {
    add(metric, [&](const Row& row) { return readings.at(row, metric); });
  }
  add("other_processes", [&](const Row& row) {
    const auto* others = std::get_if<double>(&readings.at(row, "other_processes"));
    return others != nullptr && *others > 0 ? Cell(*others) : Cell();
  });
  add("throttled_by", [&](const Row& row) { return text_or_null(throttling_of(readings, row)); });
}

}  // namespace kernwire::cli

#include "cli/print/column_style.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <cmath>

#include "common/os/clock.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::cli {
namespace {

constexpr double kLargestWhole = 1e18;

// Headings for the tables that are not report sections.
const std::map<std::string, std::string> kHeadings = {{"share", "Time %"},
                                                      {"label", "Kernel"},
                                                      {"pid", "PID"},
                                                      {"uuid", "UUID"},
                                                      {"exit_code", "Exit"},
                                                      {"stored_bytes", "Size"},
                                                      {"gpus", "GPUs"},
                                                      {"started_at_ns", "Started"},
                                                      {"created_at_ns", "Created"},
                                                      {"expires_at_ns", "Expires"},
                                                      {"logged_at_ns", "Time"},
                                                      {"gpu_utilization_share", "Util %"},
                                                      {"memory_used_bytes", "Memory"},
                                                      {"power_watts", "Power"},
                                                      {"sm_clock_mhz", "Clock"},
                                                      {"temperature_celsius", "Temp"},
                                                      {"other_processes", "Others"},
                                                      {"open_ns", "Open for"}};

Unit unit_by_name(const std::string& column) {
  if (column.ends_with("start_ns") || column.ends_with("time_ns")) return Unit::kTime;
  if (column.ends_with("_ns")) return Unit::kDuration;
  if (column.ends_with("bytes")) return Unit::kBytes;
  if (column.ends_with("share")) return Unit::kShare;
  return column == "count" || column == "kernels" ? Unit::kCount : Unit::kText;
}

// "15.3 T".
std::string with_prefix(double value) {
  std::string_view prefixes = " kMGTPE";
  for (; value >= 999.5 && prefixes.size() > 1; prefixes.remove_prefix(1)) value /= 1000;
  return std::string(trim(fmt::format("{:.3g} {}", value, prefixes.front())));
}

Cell whole_with_unit(Unit unit, int64_t value) {
  switch (unit) {
    case Unit::kTime:  // exact enough to give to --from
      return Decimal{fmt::format("{:.6f} s", static_cast<double>(value) / kSecond)};
    case Unit::kDuration:
      return Decimal{format_duration(value)};
    case Unit::kBytes:
      return Decimal{format_size(value)};
    case Unit::kBandwidth:
      return Decimal{format_size(value) + "/s"};
    case Unit::kCount:
    case Unit::kNumber:
      return Decimal{format_count(value)};
    default:
      return value;
  }
}

Cell real_with_unit(Unit unit, double value) {
  if (unit == Unit::kPercent) return Decimal{fmt::format("{:.1f}%", value * 100)};
  if (unit == Unit::kShare) return Decimal{fmt::format("{:.1f}", value * 100)};
  if (unit == Unit::kRatio) return Decimal{fmt::format("{:.2f}", value)};
  if (unit == Unit::kFlops) return Decimal{with_prefix(value)};
  if (unit == Unit::kText) return value;
  const bool is_whole =
      std::abs(value) < kLargestWhole && (unit != Unit::kNumber || std::abs(value) >= 1000);
  return is_whole ? whole_with_unit(unit, std::llround(value))
                  : Decimal{fmt::format("{:.4g}", value)};
}

// Null unless the column is one of a GPU's health.
const char* reading_unit(const std::string& column) {
  if (column.ends_with("_watts")) return " W";
  if (column.ends_with("_mhz")) return " MHz";
  if (column.ends_with("_celsius")) return " °C";
  return column.ends_with("processes") ? "" : nullptr;
}

}  // namespace

ColumnStyle::ColumnStyle(const Table& table, std::string column, size_t longest_text)
    : column_(std::move(column)),
      longest_text_(longest_text),
      heading_(plain_heading(column_)),
      unit_(unit_by_name(column_)) {
  if (const auto* declared = table.section != nullptr ? table.section->column(column_) : nullptr) {
    unit_ = declared->unit;
    heading_ = declared->heading + (unit_ == Unit::kShare ? " %" : "");
  } else if (const auto known = kHeadings.find(column_); known != kHeadings.end()) {
    heading_ = known->second;
  }
}

Cell ColumnStyle::with_unit(const Cell& cell) const {
  if (const auto* text = std::get_if<std::string>(&cell)) {
    return column_ == "detail" ? *text : shortened(*text, longest_text_);
  }
  if (const auto* real = std::get_if<double>(&cell)) {
    const char* unit = reading_unit(column_);
    return unit != nullptr ? Decimal{fmt::format("{:.0f}{}", *real, unit)}
                           : real_with_unit(unit_, *real);
  }
  const auto* value = std::get_if<int64_t>(&cell);
  if (value == nullptr) return cell;
  return column_.ends_with("_at_ns") ? local_time(*value) : whole_with_unit(unit_, *value);
}

Words shown_columns(const Table& table) {
  if (table.section == nullptr || table.section->columns.empty()) {
    const Words columns = without(table.columns, {"overlapped_ns"});
    return std::ranges::count(columns, "label") > 0 ? without(columns, {"name", "short_name"})
                                                    : columns;
  }
  Words columns;
  for (const Section::Column& column : table.section->columns) {
    const auto has_value = [&](const Row& row) { return table.at(row, column.name).index() != 0; };
    if (!column.is_optional || std::ranges::any_of(table.rows, has_value))
      columns.push_back(column.name);
  }
  return columns;
}

Words without(Words columns, const Words& unwanted) {
  for (const std::string& column : unwanted) std::erase(columns, column);
  return columns;
}

std::string shortened(std::string text, size_t longest) {
  if (text.size() <= longest) return text;
  const std::string_view head = std::string_view(text).substr(0, longest - 1);
  return std::string(head.begin(), utf8::find_invalid(head.begin(), head.end())) + "…";
}

std::string local_time(int64_t nanoseconds) {
  return fmt::format("{:%F %T}", fmt::localtime(nanoseconds / kSecond));
}

}  // namespace kernwire::cli

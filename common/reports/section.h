// A report section: one SQL file in server/analysis/sections, whose header says how it is shown.
// docs/sections.md describes the header.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kernwire {

enum class Unit : uint8_t {
  kText,
  kName,
  kId,
  kCount,
  kNumber,
  kRatio,
  kShare,
  kPercent,
  kDuration,
  kTime,
  kBytes,
  kBandwidth,
  kFlops,
};

// As a header spells it.
std::string_view name_of(Unit unit);

// "Call total" for `call_total_ns`.
std::string plain_heading(std::string name);

struct Section {
  struct Column {
    std::string name;
    Unit unit = Unit::kText;
    std::string heading;
    bool is_optional = false;  // not shown if no row has a value
  };

  // As a number of rows, this means all of them.
  static constexpr uint32_t kAll = 0;

  // Null if that column is not shown to people.
  const Column* column(std::string_view column_name) const;

  std::string name;
  std::string header;
  std::string body;

  std::string title;
  std::string answers;
  std::string manual;
  std::string empty;
  std::string needs;
  std::vector<Column> columns;          // none for all
  std::vector<std::string> companions;  // with itself
  std::vector<std::string> see_also;
  std::vector<std::string> timeline;
  std::optional<uint32_t> offered_place;

  uint32_t usual_rows = 40;
  bool is_never_cut = false;
  std::string worst;
  std::string tree;
  std::string keeps;
  std::vector<std::string> sliced_tables;

  std::optional<uint32_t> default_place;
  std::string default_if;
  std::optional<uint32_t> rows_at_a_glance;
  std::string glance_if;
};

// Throws Error for a header that is wrong.
Section parse_section(std::string_view name, std::string_view file);

}  // namespace kernwire

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace kernwire {
struct Section;
}

namespace kernwire::cli {

// An exact number that fits no other kind.
struct Decimal {
  std::string digits;
};
using Pairs = std::map<std::string, std::string>;
using Words = std::vector<std::string>;

// std::monostate is NULL.
using Cell =
    std::variant<std::monostate, int64_t, double, bool, Decimal, std::string, Pairs, Words>;
using Row = std::vector<Cell>;

struct Table {
  // NULL if there is no such column.
  const Cell& at(const Row& row, std::string_view column) const;
  std::string text(const Row& row, std::string_view column) const;
  std::optional<int64_t> integer(const Row& row, std::string_view column) const;
  // 0 for NULL.
  int64_t number(const Row& row, std::string_view column) const;
  double fraction(const Row& row, std::string_view column) const;

  std::string name;
  std::vector<std::string> columns;
  std::vector<Row> rows;
  // Set if a limit cut it. 0 if the rows were not counted.
  std::optional<uint64_t> rows_left_out = std::nullopt;
  // Null unless it is a report's section that we know.
  const Section* section = nullptr;
};

// Empty for NULL. Not yet safe to print.
std::string plain_text(const Cell& cell);
bool is_number(const Cell& cell);
Cell text_or_null(const std::string& text);

}  // namespace kernwire::cli

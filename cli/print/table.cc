#include "cli/print/table.h"

#include <fmt/format.h>

#include <algorithm>

namespace kernwire::cli {
namespace {

struct PlainText {
  std::string operator()(std::monostate) const { return {}; }
  std::string operator()(const Decimal& number) const { return number.digits; }
  std::string operator()(const Words& words) const {
    return fmt::to_string(fmt::join(words, ", "));
  }
  std::string operator()(const Pairs& pairs) const {
    Words words;
    for (const auto& [key, value] : pairs) words.push_back(key + "=" + value);
    return (*this)(words);
  }
  std::string operator()(const auto& value) const { return fmt::format("{}", value); }
};

}  // namespace

const Cell& Table::at(const Row& row, std::string_view column) const {
  static const Cell kNullCell;
  const auto index = static_cast<size_t>(std::ranges::find(columns, column) - columns.begin());
  return index < row.size() ? row[index] : kNullCell;
}

std::string Table::text(const Row& row, std::string_view column) const {
  return plain_text(at(row, column));
}

std::optional<int64_t> Table::integer(const Row& row, std::string_view column) const {
  const auto* value = std::get_if<int64_t>(&at(row, column));
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

int64_t Table::number(const Row& row, std::string_view column) const {
  return integer(row, column).value_or(0);
}

double Table::fraction(const Row& row, std::string_view column) const {
  const auto* value = std::get_if<double>(&at(row, column));
  return value != nullptr ? *value : 0;
}

std::string plain_text(const Cell& cell) {
  return std::visit(PlainText(), cell);
}

bool is_number(const Cell& cell) {
  return std::holds_alternative<int64_t>(cell) || std::holds_alternative<double>(cell) ||
         std::holds_alternative<Decimal>(cell);
}

Cell text_or_null(const std::string& text) {
  return text.empty() ? Cell() : Cell(text);
}

}  // namespace kernwire::cli

#include "common/import/formats/text_table.h"

#include <csv.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "common/text/letter_case.h"
#include "common/text/text.h"

namespace kernwire::readers {
namespace {

// Leaves room to add times together.
constexpr long double kLargestNumber = 2e18L;

void add_cell(void* bytes, size_t size, void* cells) {
  static_cast<Cells*>(cells)->values.emplace_back(trim({static_cast<const char*>(bytes), size}));
}

// Whether `mark` parts the digits into thousands, as in 4,194,304.
bool groups_thousands(std::string_view digits, char mark) {
  const size_t first = digits.find(mark);
  if (first == 0 || first > 3 || digits[0] == '0' || (digits.size() - first) % 4 != 0) return false;
  for (size_t i = first; i < digits.size(); ++i) {
    if ((digits[i] == mark) != ((i - first) % 4 == 0)) return false;
  }
  return true;
}

// 4 194 304, with a plain or a no-break space (in UTF-8 or Latin-1), or 4'194'304.
std::string without_thousands_spaces(std::string_view text) {
  std::string joined;
  while (!text.empty()) {
    for (const std::string_view mark : {" ", "'", "\u00a0", "\u202f", "\xa0"}) {
      if (joined.empty() || !text.starts_with(mark)) continue;
      const std::string_view rest = text.substr(mark.size());
      if (std::min(rest.find_first_not_of("0123456789"), rest.size()) == 3) text = rest;
    }
    joined += text.front();
    text.remove_prefix(1);
  }
  return joined;
}

}  // namespace

Cells split_cells(std::string_view line, char separator) {
  Cells cells;
  csv_parser parser{};
  csv_init(&parser, 0);
  csv_set_delim(&parser, separator);
  csv_set_blk_size(&parser, line.size() + 1);
  csv_parse(&parser, line.data(), line.size(), add_cell, nullptr, &cells);
  csv_fini(&parser, add_cell, nullptr, &cells);
  csv_free(&parser);
  cells.open_quote = std::ranges::count(line, '"') % 2 != 0;
  return cells;
}

std::string name_key(std::string_view name) {
  std::string key = lower_case(name);
  std::erase_if(key, [](unsigned char c) { return std::isalnum(c) == 0; });
  return key;
}

std::string_view without_padding(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t,;|\""), line.size()));
  return line.substr(0, line.find_last_not_of(" \t,;|\"") + 1);
}

std::string copy_direction(std::string_view text) {
  const std::string lower = lower_case(text);
  const auto place = [](char c) { return std::string_view("hdap").find(c) != std::string::npos; };
  if (lower.size() != 4 || !place(lower[0]) || lower.substr(1, 2) != "to" || !place(lower[3])) {
    return {};
  }
  return {static_cast<char>(std::toupper(lower[0])), 't', 'o',
          static_cast<char>(std::toupper(lower[3]))};
}

std::optional<ColumnLine> ColumnLine::parse(std::string_view line,
                                            std::initializer_list<std::string_view> required) {
  if (name_key(line).find(*required.begin()) == std::string::npos) return std::nullopt;
  for (const char separator : {',', ';', '\t', '|'}) {
    ColumnLine columns{separator, split_cells(line, separator).values};
    for (const std::string& name : columns.names) columns.keys.push_back(name_key(name));
    if (std::ranges::all_of(required, [&](std::string_view key) { return columns.has(key); })) {
      return columns;
    }
  }
  return std::nullopt;
}

std::string_view ColumnLine::cell(const Cells& row, std::string_view key) const {
  const auto index = static_cast<size_t>(std::ranges::find(keys, key) - keys.begin());
  if (index >= std::min(keys.size(), row.values.size())) return {};
  return row.values[index];
}

bool ColumnLine::has(std::string_view key) const {
  return std::ranges::find(keys, key) != keys.end();
}

size_t ColumnLine::named_columns() const {
  size_t count = keys.size();
  while (count > 0 && keys[count - 1].empty()) --count;
  return count;
}

std::optional<long double> parse_decimal(std::string_view typed) {
  const std::string joined = without_thousands_spaces(typed);
  const std::string_view text = joined;
  std::string plain = joined;
  // Of two marks, the first separates thousands. A lone one is decimal here: see DecimalMark.
  const size_t first = plain.find_first_of(".,");
  if (const size_t last = plain.find_last_of(".,"); first != last) {
    const char mark = plain[first];
    if (!groups_thousands(plain[last] == mark ? text : text.substr(0, last), mark)) {
      return std::nullopt;
    }
    std::erase(plain, mark);
  }
  std::ranges::replace(plain, ',', '.');
  long double value = 0;
  const char* end = plain.data() + plain.size();
  const auto [rest, error] = std::from_chars(plain.data(), end, value);
  if (error != std::errc() || rest != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<int64_t> parse_scaled(std::string_view text, int64_t unit) {
  const auto value = parse_decimal(text);
  if (!value || *value < 0 || *value * unit > kLargestNumber) return std::nullopt;
  return std::llround(*value * unit);
}

std::optional<int64_t> parse_count(std::string_view text) {
  if (groups_thousands(text, ',') || groups_thousands(text, '.')) {
    // 1.000 may be one or a thousand.
    if (text.ends_with("000") && text.find_first_of(".,") == text.size() - 4) return std::nullopt;
    return parse_scaled(name_key(text), 1);
  }
  const auto value = parse_decimal(text);
  return value && *value == std::floor(*value) ? parse_scaled(text, 1) : std::nullopt;
}

}  // namespace kernwire::readers

#include "common/import/formats/decimal_mark.h"

#include <fmt/format.h>

#include "common/import/formats/text_table.h"
#include "common/schema/notes.h"

namespace kernwire::readers {
namespace {

constexpr size_t kNone = std::string_view::npos;

// The separator in an ambiguous number such as 1,250. Zero for any other number.
char doubtful_mark(std::string_view number) {
  const size_t at = number.find_first_not_of("0123456789");
  if (at == kNone || at == 0 || at > 3 || number[0] == '0' || number.size() != at + 4) return '\0';
  const bool is_mark = number[at] == ',' || number[at] == '.';
  return is_mark && number.find_first_not_of("0123456789", at + 1) == kNone ? number[at] : '\0';
}

}  // namespace

void DecimalMark::observe(std::string_view number) {
  ++numbers_;
  const size_t last = number.find_last_of(".,");
  if (last == kNone || !parse_decimal(number)) return;
  const char mark = number[last];
  if (doubtful_mark(number) != '\0') {
    uses_of(mark).in_doubt = true;
  } else {
    const bool repeats = number.find(mark) != last;
    (repeats ? uses_of_other(mark) : uses_of(mark)).as_decimal = true;
  }
}

void DecimalMark::observe_fraction(std::string_view number) {
  const size_t at = number.find_first_of(".,");
  if (at != kNone && parse_decimal(number).value_or(2) <= 1) uses_of(number[at]).as_decimal = true;
}

void DecimalMark::observe_count(std::string_view number) {
  const size_t first = number.find_first_of(".,");
  if (first != kNone && parse_count(number) && parse_count(number) == parse_count(name_key(number)))
    uses_of_other(number[first]).as_decimal = true;
}

std::string DecimalMark::settle(std::string_view number) {
  std::string settled(number);
  const char mark = doubtful_mark(number);
  if (mark == '\0') return settled;
  const Uses& own = uses_of(mark);
  const Uses& other = uses_of_other(mark);
  // Profilers write points, and spreadsheets use semicolons where the comma is decimal.
  const bool is_usual = mark == '.' ? !has_semicolons_ : has_semicolons_;
  bool is_decimal = own.as_decimal;
  bool is_sure = own.as_decimal != other.as_decimal;
  if (!is_sure) {
    is_decimal = own.as_decimal || !other.in_doubt || is_usual;
    is_sure = mark == '.' ? is_decimal : is_usual && !other.in_doubt && !other.as_decimal;
  }
  if (!is_decimal) std::erase(settled, mark);
  if (!is_sure && guess_.empty()) {
    guess_ =
        fmt::format("{} was read as {}", number,
                    is_decimal ? fmt::format("{}", parse_decimal(number).value_or(0)) : settled);
  }
  return settled;
}

void DecimalMark::add_note(SourceWriter& writer) const {
  if (guess_.empty()) return;
  writer.note(
      notes::kAmbiguousNumbers,
      fmt::format(
          "Numbers in the log are ambiguous: nothing in it shows whether their comma or point "
          "is a decimal mark or separates thousands. {}, and others like it may be off by a "
          "factor of 1,000. Save the log with decimal points and no other marks.",
          guess_));
}

}  // namespace kernwire::readers

#include "common/import/formats/json_value.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

#include "common/text/text.h"

namespace kernwire::readers {
namespace {

// Nearly every number is digits with at most one point, and needs no rounding. Others give -1.
int64_t scaled_plain_number(std::string_view text, int decimals) {
  constexpr ptrdiff_t kMostDigits = std::numeric_limits<uint64_t>::digits10;
  const char* at = text.begin();
  uint64_t result = 0;
  const auto add_digits = [&] {
    const char* first = at;
    for (; at != text.end() && *at >= '0' && *at <= '9'; ++at) result = result * 10 + (*at - '0');
    return at - first;
  };
  const ptrdiff_t whole = add_digits();
  ptrdiff_t fraction = 0;
  if (at != text.end() && *at == '.') {
    ++at;
    fraction = add_digits();
  }
  if (whole == 0 || at != text.end() || fraction > decimals || whole + decimals > kMostDigits)
    return -1;
  for (; fraction < decimals; ++fraction) result *= 10;
  return result < uint64_t{1} << 62 ? static_cast<int64_t>(result) : -1;
}

int64_t scaled_any_number(std::string_view text, int decimals) {
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  const auto digits = [&text] {
    const auto size =
        std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; }) - text.begin();
    return std::exchange(text, text.substr(size)).substr(0, size);
  };
  const std::string_view whole = digits();
  if (whole.empty()) return kNoNumber;
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = digits();
  }
  int64_t places = std::ssize(whole) + decimals;
  if (!text.empty()) {
    constexpr int64_t kLargestExponent = 400;
    const auto exponent = parse_integer(text.substr(text.substr(1).starts_with('+') ? 2 : 1));
    if ((text[0] != 'e' && text[0] != 'E') || !exponent) return kNoNumber;
    places += std::clamp(*exponent, -kLargestExponent, kLargestExponent);
  }
  const auto digit_at = [&](size_t place) {
    if (place < whole.size()) return whole[place] - '0';
    return place - whole.size() < fraction.size() ? fraction[place - whole.size()] - '0' : 0;
  };
  int64_t result = 0;
  int64_t place = 0;
  constexpr int64_t kSafeDigits = std::numeric_limits<int64_t>::digits10;
  for (const char digit : whole.substr(0, std::clamp<int64_t>(places, 0, kSafeDigits))) {
    result = result * 10 + (digit - '0');
    ++place;
  }
  for (; place < places; ++place) {
    if (result >= std::numeric_limits<int64_t>::max() / 10) return kNoNumber;
    result = result * 10 + digit_at(place);
  }
  if (places >= 0 && digit_at(places) >= 5) ++result;
  return is_negative ? -result : result;
}

}  // namespace

int64_t scaled_number(std::string_view text, int decimals) {
  const int64_t plain = scaled_plain_number(text, decimals);
  return plain >= 0 ? plain : scaled_any_number(text, decimals);
}

std::optional<double> real_of(const JsonValue* value) {
  const std::string_view text = text_of(value);
  double real = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), real);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return real;
}

}  // namespace kernwire::readers

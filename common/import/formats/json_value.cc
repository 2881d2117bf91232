#include "common/import/formats/json_value.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <limits>
#include <utility>

#include "common/text/text.h"

namespace kernwire::readers {
namespace {

// The value of eight characters, or -1 unless all are digits. A time has two such groups.
int64_t eight_digits(const char* text) {
  static_assert(std::endian::native == std::endian::little);
  constexpr uint64_t kEachByte = 0x0101010101010101;
  uint64_t digits = 0;
  std::memcpy(&digits, text, sizeof digits);
  digits ^= '0' * kEachByte;
  if (((digits | (digits + 6 * kEachByte)) & 0xf0 * kEachByte) != 0) return -1;
  const uint64_t pairs = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
  const uint64_t fours = (pairs * 100 + (pairs >> 16)) & 0x0000ffff0000ffff;
  return static_cast<uint32_t>(fours * 10'000 + (fours >> 32));
}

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
  for (int64_t group = 0; text.end() - at >= 8 && (group = eight_digits(at)) >= 0; at += 8)
    result = result * 100'000'000 + group;
  add_digits();
  const ptrdiff_t whole = at - text.begin();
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

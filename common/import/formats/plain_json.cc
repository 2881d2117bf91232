#include "common/import/formats/plain_json.h"

#include <array>
#include <cstring>

namespace kernwire::readers {
namespace {

using Kind = JsonValue::Kind;

constexpr int kMostLevels = 16;
// RapidJSON refuses a number that no double can hold.
constexpr ptrdiff_t kLongestNumber = 64;

constexpr auto kEndsPlainText = [] {
  std::array<bool, 256> ends{};
  for (size_t c = 0; c < ends.size(); ++c) ends[c] = c < ' ' || c == '"' || c == '\\';
  return ends;
}();

// These take the place where something begins. They return its end, or null if it is not plain.
// Events repeat their shapes, so the processor foresees where each loop ends. That makes these
// loops faster than vector instructions, whose results it must wait for.

const char* past_space(const char* at) {
  while (static_cast<uint8_t>(*at) <= ' ' && is_json_space(*at)) ++at;
  return at;
}

const char* past_string(const char* quote) {
  constexpr int kStride = 8;
  for (const char* at = quote + 1;; at += kStride) {
#pragma GCC unroll 8
    for (int i = 0; i < kStride; ++i) {
      if (kEndsPlainText[static_cast<uint8_t>(at[i])]) return at[i] == '"' ? at + i + 1 : nullptr;
    }
  }
}

// Skips zero or more digits.
const char* past_digits(const char* at) {
  while (*at >= '0' && *at <= '9') ++at;
  return at;
}

const char* past_number(const char* start) {
  const char* whole = start + (*start == '-' ? 1 : 0);
  const char* at = past_digits(whole);
  if (at == whole || (*whole == '0' && at > whole + 1)) return nullptr;
  if (*at == '.') {
    const char* fraction = at + 1;
    at = past_digits(fraction);
    if (at == fraction) return nullptr;
  }
  return at - start <= kLongestNumber ? at : nullptr;
}

const char* past_word(const char* at) {
  for (const std::string_view word : {"true", "false", "null"}) {
    if (std::memcmp(at, word.data(), word.size()) == 0) return at + word.size();
  }
  return nullptr;
}

template <Kind kKind>
[[gnu::flatten]] const char* past_container(const char* at, std::string_view key,
                                            std::vector<JsonValue>& values, int level);

const char* past_value(const char* at, std::string_view key, std::vector<JsonValue>& values,
                       int level) {
  const char* end = nullptr;
  if (*at == '"') {
    end = past_string(at);
    if (end != nullptr) values.emplace_back(key, std::string_view(at + 1, end - 1));
  } else if (*at <= '9') {
    end = past_number(at);
    if (end != nullptr) values.emplace_back(key, std::string_view(at, end));
  } else if (*at == '{') {
    end = past_container<Kind::kObject>(at, key, values, level + 1);
  } else if (*at == '[') {
    end = past_container<Kind::kArray>(at, key, values, level + 1);
  } else {
    end = past_word(at);
    values.emplace_back(key, std::string_view());
  }
  return end;
}

template <Kind kKind>
const char* past_container(const char* at, std::string_view key, std::vector<JsonValue>& values,
                           int level) {
  if (level > kMostLevels) return nullptr;
  constexpr char kCloser = kKind == Kind::kObject ? '}' : ']';
  const size_t place = values.size();
  values.emplace_back(key, kKind);
  at = past_space(at + 1);
  if (*at == kCloser) return at + 1;
  for (;; at = past_space(at + 1)) {
    std::string_view item_key;
    if constexpr (kKind == Kind::kObject) {
      const char* end = *at == '"' ? past_string(at) : nullptr;
      if (end == nullptr || *end != ':') return nullptr;
      item_key = std::string_view(at + 1, end - 1);
      at = past_space(end + 1);
    }
    at = past_value(at, item_key, values, level);
    if (at == nullptr) return nullptr;
    if (*at == ',') continue;
    at = past_space(at);
    if (*at != kCloser) return nullptr;
    values[place].set_descendants(values.size() - place - 1);
    return at + 1;
  }
}

}  // namespace

const char* scan_plain_object(const char* text, std::vector<JsonValue>& values) {
  const size_t before = values.size();
  const char* end = past_container<Kind::kObject>(text, {}, values, 1);
  if (end == nullptr) values.resize(before);
  return end;
}

}  // namespace kernwire::readers

// JSON values as JsonStream gives them: a number is kept as its text, so that no digit is lost.
#pragma once

#include <strings.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace kernwire::readers {

// Values lie in one array, each followed by all that it holds. They point into the JSON's text.
class JsonValue {
 public:
  // true, false and null count as empty text.
  enum class Kind : uint32_t { kText, kObject, kArray };

  // Steps over the values that are directly in an object or an array.
  class Iterator {
   public:
    explicit Iterator(const JsonValue* at) : at_(at) {}
    const JsonValue& operator*() const { return *at_; }
    void operator++() { at_ += 1 + at_->descendants_; }
    bool operator==(const Iterator&) const = default;

   private:
    const JsonValue* at_;
  };

  JsonValue() = default;
  JsonValue(std::string_view key, std::string_view text)
      : key_(key.data()), text_(text.data()), key_size_(key.size()), text_size_(text.size()) {}
  JsonValue(std::string_view key, Kind kind)
      : key_(key.data()), key_size_(key.size()), kind_(kind) {}
  void set_descendants(size_t count) { descendants_ = count; }

  // Empty unless it is in an object.
  std::string_view key() const { return {key_, key_size_}; }
  // The text of a string or a number. Empty for anything else.
  std::string_view text() const { return {text_, text_size_}; }
  bool is_object() const { return kind_ == Kind::kObject; }
  bool is_array() const { return kind_ == Kind::kArray; }

  Iterator begin() const { return Iterator(this + 1); }
  Iterator end() const { return Iterator(this + 1 + descendants_); }
  bool empty() const { return descendants_ == 0; }

 private:
  const char* key_ = nullptr;
  const char* text_ = nullptr;
  uint32_t key_size_ = 0;
  uint32_t text_size_ = 0;
  uint32_t descendants_ = 0;
  Kind kind_ = Kind::kText;
};

inline bool is_json_space(char c) {
  return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

inline bool equals_any_case(std::string_view a, std::string_view b) {
  constexpr char kCase = 'a' ^ 'A';
  if (a.size() != b.size() || (!a.empty() && ((a[0] ^ b[0]) & ~kCase) != 0)) return false;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is passed
  return a == b || strncasecmp(a.data(), b.data(), a.size()) == 0;
}

constexpr int64_t kNoNumber = INT64_MIN;
// The number times 10^`decimals`, rounded to an integer. kNoNumber if it is none, or does not fit.
// Returning an optional from here would take as long as reading the digits does.
int64_t scaled_number(std::string_view text, int decimals);

// Each of these takes null for a value that is absent.

// The member with this key, in any letter case.
inline const JsonValue* member(const JsonValue* object, std::string_view key) {
  if (object == nullptr || !object->is_object()) return nullptr;
  for (const JsonValue& value : *object) {
    if (equals_any_case(value.key(), key)) return &value;
  }
  return nullptr;
}
inline std::string_view text_of(const JsonValue* value) {
  return value == nullptr ? std::string_view() : value->text();
}
inline std::optional<int64_t> scaled_integer(const JsonValue* value, int decimals = 0) {
  if (value == nullptr) return std::nullopt;
  const int64_t number = scaled_number(value->text(), decimals);
  return number == kNoNumber ? std::nullopt : std::optional(number);
}
std::optional<double> real_of(const JsonValue* value);

}  // namespace kernwire::readers

#include "common/import/formats/json_mending.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "common/import/formats/json_value.h"

namespace kernwire::readers {
namespace {

using enum MendedJson::Outcome;

constexpr size_t kLongestKey = 256;

// The keys of an event that are unlikely to appear inside a name.
constexpr std::array<std::string_view, 7> kEventKeys = {"ph", "cat", "pid", "tid",
                                                        "ts", "dur", "args"};

bool is_event_key(std::optional<std::string_view> key) {
  return key && std::ranges::any_of(kEventKeys, [&key](std::string_view known) {
           return equals_any_case(*key, known);
         });
}

class Mender {
 public:
  explicit Mender(std::string_view json) : json_(json) {}

  MendedJson mend() {
    bool is_whole = false;
    while (!is_whole && at_ < json_.size() && (json_[at_] == '"' ? copy_string() : copy_other()))
      is_whole = open_.empty();
    if (is_whole) return {kMended, std::move(text_), at_};
    return {at_ >= json_.size() ? kNeedsMore : kBeyondRepair};
  }

 private:
  // Zero past the end.
  char char_at(size_t at) const { return at < json_.size() ? json_[at] : '\0'; }
  size_t past_space(size_t at) const {
    return std::min(json_.find_first_not_of(" \t\r\n", at), json_.size());
  }

  // The text of `"key":`, if that begins here.
  std::optional<std::string_view> key_at(size_t at) const {
    if (char_at(at) != '"') return std::nullopt;
    const size_t size = json_.substr(at + 1, kLongestKey).find('"');
    if (size == std::string_view::npos || char_at(past_space(at + size + 2)) != ':')
      return std::nullopt;
    return json_.substr(at + 1, size);
  }

  // Whether what follows the quote here can follow a value.
  bool ends_value(size_t quote, bool is_name) const {
    if (open_.empty()) return true;
    size_t at = past_space(quote + 1);
    if (char_at(at) == ',') {
      if (open_.back() == '[') return true;
      const auto key = key_at(past_space(at + 1));
      return is_name ? is_event_key(key) || key == "id" || key == "s" : key.has_value();
    }
    if (char_at(at) != (open_.back() == '[' ? ']' : '}')) return false;
    at = past_space(at + 1);
    if (is_name && char_at(at) == ',') {
      at = past_space(at + 1);
      return char_at(at) == '{' || char_at(at) == ']';
    }
    return char_at(at) == ',' || char_at(at) == '}' || char_at(at) == ']';
  }

  bool copy_other() {
    const char c = json_[at_++];
    if (c == '{' || c == '[') open_ += c;
    if ((c == '}' || c == ']') && !open_.empty()) open_.pop_back();
    if (c == ':' || c == ',' || c == '{') last_mark_ = c;
    text_ += c;
    return true;
  }

  bool copy_string() {
    if (open_.ends_with('{') && last_mark_ != ':') return copy_key();
    const bool is_name = open_ == "{" && equals_any_case(key_, "name");
    text_ += json_[at_++];
    for (; at_ < json_.size(); ++at_) {
      const char c = json_[at_];
      if (c == '"' && ends_value(at_, is_name)) {
        text_ += json_[at_++];
        return true;
      }
      if (c == '\0' || (is_name ? is_event_key(key_at(at_)) : key_at(at_).has_value()))
        return false;
      if (c == '\\' && is_escape(is_name)) {
        text_ += json_.substr(at_++, 2);
      } else if (c == '"' || c == '\\' || static_cast<uint8_t>(c) < ' ') {
        text_ += fmt::format("\\u{:04x}", static_cast<int>(c));
      } else {
        text_ += c;
      }
    }
    return false;
  }

  // Whether the backslash here begins an escape. It may instead be a name's last character.
  bool is_escape(bool is_name) const {
    const char next = char_at(at_ + 1);
    if (next == '"') return !is_name || !ends_value(at_ + 1, is_name);
    if (next != 'u') return std::string_view("\\/bfnrt").find(next) != std::string_view::npos;
    const std::string_view digits = json_.substr(at_ + 2, 4);
    return std::ranges::all_of(digits, [](uint8_t c) { return std::isxdigit(c) != 0; });
  }

  bool copy_key() {
    const size_t end = json_.find('"', at_ + 1);
    if (end == std::string_view::npos || past_space(end + 1) == json_.size()) {
      at_ = json_.size();
      return false;
    }
    if (!key_at(at_)) return false;
    key_ = json_.substr(at_ + 1, end - at_ - 1);
    text_ += json_.substr(at_, end + 1 - at_);
    at_ = end + 1;
    return true;
  }

  const std::string_view json_;
  size_t at_ = 0;
  std::string text_;
  std::string open_;  // the brackets that are not closed yet
  char last_mark_ = '\0';
  std::string_view key_;
};

}  // namespace

MendedJson mend_strings(std::string_view json) {
  return Mender(json).mend();
}

}  // namespace kernwire::readers

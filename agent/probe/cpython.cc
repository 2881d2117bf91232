#include "agent/probe/cpython.h"

namespace kernwire::probe::cpython {
namespace {

// The formats are those of CPython's Objects/lnotab_notes.txt and InternalDocs/code_objects.md.

int line_in_3_9(std::string_view table, int line, int offset) {
  for (size_t at = 0; at + 1 < table.size(); at += 2) {
    offset -= static_cast<uint8_t>(table[at]);
    if (offset < 0) break;
    line += static_cast<int8_t>(table[at + 1]);
  }
  return line;
}

int line_in_3_10(std::string_view table, int line, int offset) {
  constexpr int8_t kNoLine = -128;
  for (size_t at = 0; at + 1 < table.size(); at += 2) {
    const bool has_line = static_cast<int8_t>(table[at + 1]) != kNoLine;
    if (has_line) line += static_cast<int8_t>(table[at + 1]);
    offset -= static_cast<uint8_t>(table[at]);
    if (offset < 0) return has_line ? line : 0;
  }
  return 0;
}

int signed_varint(std::string_view bytes) {
  uint32_t value = 0;
  for (size_t at = 0; at < bytes.size() && at < 5; ++at) {
    value |= (bytes[at] & 63U) << (6 * at);
    if ((bytes[at] & 64) == 0) break;
  }
  const auto size = static_cast<int>(value >> 1);
  return (value & 1) != 0 ? -size : size;
}

int line_from_3_11(std::string_view table, int line, int offset) {
  constexpr int kOneLine = 10;
  constexpr int kNoColumns = 13;
  constexpr int kNoLocation = 15;
  for (size_t at = 0; at < table.size(); ++at) {
    const auto first = static_cast<uint8_t>(table[at]);
    // Only an entry's first byte has the high bit set.
    if (first < 128) continue;
    const int form = (first >> 3) & 15;
    if (form >= kOneLine && form < kNoColumns) line += form - kOneLine;
    if (form >= kNoColumns && form < kNoLocation) line += signed_varint(table.substr(at + 1));
    offset -= 2 * ((first & 7) + 1);
    if (offset < 0) return form == kNoLocation ? 0 : line;
  }
  return 0;
}

}  // namespace

const Layout* layout_of(std::string_view version) {
  const std::string_view number = version.substr(0, version.find(' '));
  if (number.find_first_not_of("0123456789.+") != std::string_view::npos) return nullptr;
  for (const Layout& layout : kLayouts) {
    if (number.starts_with("3." + std::to_string(layout.minor) + ".")) return &layout;
  }
  return nullptr;
}

int line_at(const Layout& layout, std::string_view line_table, int first_line, int offset) {
  if (offset < 0) return first_line;
  if (layout.minor == 9) return line_in_3_9(line_table, first_line, offset);
  if (layout.minor == 10) return line_in_3_10(line_table, first_line, offset);
  return line_from_3_11(line_table, first_line, offset);
}

std::string to_utf8(std::string_view characters, size_t width) {
  std::string text;
  if (width != 1 && width != 2 && width != 4) return text;
  for (size_t at = 0; at + width <= characters.size(); at += width) {
    uint32_t point = 0;
    std::memcpy(&point, characters.data() + at, width);
    const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    constexpr std::array<uint32_t, 4> kLeads = {0, 0xC0, 0xE0, 0xF0};
    text += static_cast<char>(kLeads[more] | (point >> (6 * more)));
    for (int part = more - 1; part >= 0; --part) {
      text += static_cast<char>(0x80 | ((point >> (6 * part)) & 63));
    }
  }
  return text;
}

}  // namespace kernwire::probe::cpython

// Reads a CPython thread's frames from the interpreter's own structures, which needs no GIL. The
// thread must stand still meanwhile.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace kernwire::probe::cpython {

// The offsets of fields on x86-64, in a build that has a GIL. 0 where a version lacks the field.
struct Layout {
  int minor;
  size_t code_size;  // PyCode_Type's basic size. From 3.11, the bytecode starts there

  size_t thread_frame;  // in 3.11 and 3.12, this leads to a _PyCFrame
  size_t cframe_frame;

  size_t frame_previous;
  size_t frame_code;
  size_t frame_position;
  size_t frame_owner;

  size_t code_name;
  size_t code_file;
  size_t code_first_line;
  size_t code_lines;
  size_t code_first_traceable;
  size_t code_version;

  size_t text_header;  // of an ASCII string
};

constexpr std::array<Layout, 6> kLayouts = {{
    {9, 176, 24, 0, 24, 32, 104, 0, 112, 104, 40, 120, 0, 0, 48},
    {10, 176, 24, 0, 24, 32, 96, 0, 112, 104, 40, 120, 0, 0, 48},
    {11, 184, 56, 8, 48, 32, 56, 69, 120, 112, 72, 136, 168, 0, 48},
    {12, 192, 56, 0, 8, 0, 56, 70, 120, 112, 68, 136, 176, 92, 40},
    {13, 200, 72, 0, 8, 0, 56, 70, 120, 112, 68, 136, 184, 92, 40},
    {14, 208, 72, 0, 8, 0, 56, 74, 120, 112, 68, 136, 192, 92, 40},
}};

// For a final release, such as "3.12.4 (main, …". Null for any other.
const Layout* layout_of(std::string_view version);

// The line of the instruction at this byte of a function's code, or 0 if it has none.
int line_at(const Layout& layout, std::string_view line_table, int first_line, int offset);

// A str's characters as CPython holds them: of 1, 2 or 4 bytes each.
std::string to_utf8(std::string_view characters, size_t width);

// With a code of 0, it marks where one call of the evaluation loop began. From 3.12 on, such a mark
// has an address within that call's native frame.
struct Frame {
  uintptr_t code = 0;
  int offset = 0;
  uintptr_t native_address = 0;
};

// `Memory` has read<T>(address), and bytes(address, size), which gives a string or a view.
template <typename Memory>
class Reader {
 public:
  Reader(const Layout& layout, Memory memory, uintptr_t code_type)
      : layout_(layout), memory_(memory), code_type_(code_type) {}

  // False for a free-threaded build, and for others whose objects are laid out differently.
  bool fits_the_build() const { return word(code_type_ + kTypeBasicSize) == layout_.code_size; }

  // Visits the frames that `traceback` lists, innermost first, and the marks between them.
  template <typename Visit>
  void walk(uintptr_t thread_state, size_t most_frames, Visit visit) const {
    uintptr_t frame = word(thread_state + layout_.thread_frame);
    if (frame != 0 && (layout_.minor == 11 || layout_.minor == 12)) {
      frame = word(frame + layout_.cframe_frame);
    }
    for (; frame != 0 && most_frames > 0; --most_frames) {
      const uint8_t owner = layout_.minor >= 11 ? byte(frame + layout_.frame_owner) : 0;
      if (owner >= kOwnedByInterpreter) {
        visit(Frame{.native_address = frame});
      } else {
        // From 3.14, the lowest bit is a tag.
        const uintptr_t code = word(frame + layout_.frame_code) & ~uintptr_t{1};
        if (code == 0 || word(code + kObjectType) != code_type_) return;
        const int offset = offset_in(frame, code);
        if (owner == kOwnedByGenerator || has_started(code, offset)) visit(Frame{code, offset});
        if (layout_.minor < 11 || (layout_.minor == 11 && byte(frame + kIsEntry) != 0)) {
          visit(Frame{});
        }
      }
      frame = word(frame + layout_.frame_previous);
    }
  }

  // No two code objects have the same, unless it is 0.
  uint32_t version(uintptr_t code) const {
    return layout_.code_version == 0 ? 0 : number(code + layout_.code_version);
  }
  int first_line(uintptr_t code) const { return number(code + layout_.code_first_line); }
  auto line_table(uintptr_t code) const {
    const uintptr_t table = word(code + layout_.code_lines);
    return memory_.bytes(table + kBytesData, std::min(word(table + kObjectSize), kLongestTable));
  }
  auto name_characters(uintptr_t code) const { return characters(word(code + layout_.code_name)); }
  auto file_characters(uintptr_t code) const { return characters(word(code + layout_.code_file)); }

  std::string name(uintptr_t code) const { return text(word(code + layout_.code_name)); }
  std::string file(uintptr_t code) const { return text(word(code + layout_.code_file)); }
  int line(const Frame& frame) const {
    return line_at(layout_, line_table(frame.code), first_line(frame.code), frame.offset);
  }

 private:
  static constexpr size_t kObjectType = 8;
  static constexpr size_t kObjectSize = 16;
  static constexpr size_t kTypeBasicSize = 32;
  static constexpr size_t kBytesData = 32;
  static constexpr size_t kTextState = 32;
  static constexpr size_t kIsEntry = 68;
  static constexpr uint8_t kOwnedByGenerator = 1;
  static constexpr uint8_t kOwnedByInterpreter = 3;
  static constexpr uint8_t kCompactText = 1 << 5;
  static constexpr uint8_t kAsciiText = 1 << 6;
  static constexpr size_t kLongestText = 4096;
  static constexpr size_t kLongestTable = 64 << 20;

  uintptr_t word(uintptr_t address) const { return memory_.template read<uintptr_t>(address); }
  int32_t number(uintptr_t address) const { return memory_.template read<int32_t>(address); }
  uint8_t byte(uintptr_t address) const { return memory_.template read<uint8_t>(address); }

  int offset_in(uintptr_t frame, uintptr_t code) const {
    const uintptr_t position = frame + layout_.frame_position;
    if (layout_.minor >= 11) return static_cast<int>(word(position) - code - layout_.code_size);
    return layout_.minor == 10 ? 2 * number(position) : number(position);
  }

  bool has_started(uintptr_t code, int offset) const {
    return layout_.minor < 11 || offset >= 2 * number(code + layout_.code_first_traceable);
  }

  size_t character_width(uintptr_t text) const { return (byte(text + kTextState) >> 2) & 7; }

  auto characters(uintptr_t text) const {
    const uint8_t state = byte(text + kTextState);
    const uintptr_t after_long_header = text + layout_.text_header + (layout_.minor < 12 ? 24 : 16);
    const uintptr_t start = (state & kCompactText) == 0 ? word(after_long_header)
                            : (state & kAsciiText) != 0 ? text + layout_.text_header
                                                        : after_long_header;
    return memory_.bytes(start,
                         std::min(word(text + kObjectSize), kLongestText) * character_width(text));
  }

  std::string text(uintptr_t text) const {
    return to_utf8(characters(text), character_width(text));
  }

  Layout layout_;
  Memory memory_;
  uintptr_t code_type_;
};

}  // namespace kernwire::probe::cpython

#pragma once

#include <array>
#include <cstring>

#include "agent/probe/writer.h"

namespace kernwire::probe {

// Text::of() for one thread. Most names come from one address again and again, and to compare one
// with its copy is quicker than to measure and hash it.
class RecentTexts {
 public:
  Text of(const char* text) {
    if (text == nullptr) return {};
    Entry& entry = entries_[reinterpret_cast<uintptr_t>(text) * kKeyMixer >> (64 - kEntryBits)];
    if (entry.key != 0 && std::strcmp(entry.copy.data(), text) == 0) {
      return {{text, entry.length}, entry.key};
    }
    const Text made = Text::of(text);
    if (made.text.size() < entry.copy.size()) {
      entry.key = made.key;
      entry.length = static_cast<uint8_t>(made.text.size());
      entry.copy[made.text.copy(entry.copy.data(), entry.length)] = '\0';
    }
    return made;
  }

 private:
  struct Entry {
    std::array<char, 55> copy;
    uint8_t length;
    uint64_t key;
  };
  static constexpr int kEntryBits = 7;

  std::array<Entry, size_t{1} << kEntryBits> entries_{};
};

}  // namespace kernwire::probe

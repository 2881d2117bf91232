#pragma once

#include <array>
#include <cstring>

#include "agent/probe/writer.h"

namespace kernwire::probe {

// What a range's text means to one writer.
struct RangeName {
  NameId id = 0;
  bool captures = false;  // it opens a capture range
};

// One thread's most recent range names. Most come from the same address again and again, and
// comparing the text with our copy is quicker than measuring, hashing and looking it up.
class RecentNames {
 public:
  // Null unless `text` is here. The program may have written other text to the same address.
  const RangeName* find(const char* text) const {
    const Pair& pair = pairs_[index_of(text)];
    const Entry& entry = pair[pair[0].address == text ? 0 : 1];
    return entry.address == text && std::strcmp(entry.copy.data(), text) == 0 ? &entry.name
                                                                              : nullptr;
  }

  // The text is the whole of a C string.
  void remember(std::string_view text, RangeName name) {
    if (text.size() > kLongest) return;
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): only its address is used
    Pair& pair = pairs_[index_of(text.data())];
    if (pair[0].address != text.data()) pair[1] = pair[0];
    pair[0].address = text.data();
    pair[0].name = name;
    pair[0].copy[text.copy(pair[0].copy.data(), kLongest)] = '\0';
  }

  void clear() {
    for (Pair& pair : pairs_) pair[0].address = pair[1].address = nullptr;
  }

 private:
  static constexpr size_t kLongest = 51;
  static constexpr int kPairBits = 6;

  struct alignas(64) Entry {
    std::array<char, kLongest + 1> copy;
    RangeName name;
    const char* address;
  };
  // Two addresses that share a place would otherwise push each other out at every turn.
  using Pair = std::array<Entry, 2>;

  static size_t index_of(const char* text) {
    return reinterpret_cast<uintptr_t>(text) * kKeyMixer >> (64 - kPairBits);
  }

  std::array<Pair, size_t{1} << kPairBits> pairs_{};
};

}  // namespace kernwire::probe

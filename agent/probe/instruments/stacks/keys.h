// Frames and stacks are told apart by hashes of 64 bits, called keys.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "agent/probe/writer.h"

namespace kernwire::probe {

inline uint64_t mix(uint64_t key, uint64_t value) {
  const auto product = static_cast<__uint128_t>(key ^ value ^ 0xA0761D6478BD642F) * kKeyMixer;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

inline uint64_t mix(uint64_t key, std::string_view text) {
  return mix(mix(key, text.size()), std::hash<std::string_view>()(text));
}

}  // namespace kernwire::probe

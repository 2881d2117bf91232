#pragma once

#include <cstring>
#include <memory>
#include <string_view>

#include "agent/probe/layout.h"

namespace kernwire::probe {

class Link;

// Multiplying an address by this spreads it well over the high bits.
constexpr uint64_t kKeyMixer = 0x9E3779B97F4A7C15;

constexpr size_t kPrefetchBytes = 1024;

// Text with a non-zero key that is the same for the same text.
struct Text {
  static Text of(std::string_view text);

  std::string_view text;
  uint64_t key = 0;  // 0 for no text at all
};

// One stream of records into the shared memory. Never blocks. Not thread-safe.
class Writer {
 public:
  Writer(Link& link, uint32_t id);

  // Call before each record's name() calls, so that all the ids in one record stay valid. True if
  // the ids that name() gave earlier are no longer valid.
  bool begin_record() {
    record_spoilt_ = false;
    if (!names_are_full_) [[likely]]
      return false;
    forget_names();
    return true;
  }

  NameId name(const Text& text) {
    if (text.key == 0) return 0;
    Slot& slot = slot_for(text.key);
    return slot.key == text.key ? slot.id : define(slot, text);
  }

  // For text that never moves or changes. It is read only once.
  NameId name_at(const char* text) {
    if (text == nullptr) return 0;
    const uint64_t key = reinterpret_cast<uintptr_t>(text) * kKeyMixer;
    Slot& slot = slot_for(key);
    return slot.key == key ? slot.id : define(slot, {text, key});
  }

  // Drops and counts the record if there is no room for it, or if there was no room for its names.
  template <typename Record>
  void write(const Record& record) {
    static_assert(sizeof record % 8 == 0);
    if (record_spoilt_ || !make_room(sizeof record)) [[unlikely]]
      return drop();
    // The agent's core read this memory last, so it is not in our cache.
    __builtin_prefetch(data_ + used_ + kPrefetchBytes, 1);
    std::memcpy(data_ + used_, &record, sizeof record);
    commit(sizeof record);
  }

  // For a record that is tried again later, so none counts as lost. `tail` follows it, padded.
  template <typename Record>
  bool try_write(const Record& record, std::string_view tail) {
    static_assert(sizeof record % 8 == 0);
    const size_t size = sizeof record + padded(tail.size());
    if (record_spoilt_ || !make_room(size)) return false;
    std::memcpy(data_ + used_, &record, sizeof record);
    tail.copy(data_ + used_ + sizeof record, tail.size());
    commit(size);
    return true;
  }

  // Tells the agent that this stream has ended.
  void finish();

 private:
  struct Slot {
    uint64_t key;
    NameId id;
  };
  static constexpr int kSlotBits = 12;
  static constexpr size_t kSlots = size_t{1} << kSlotBits;
  static_assert(kMaxNames < kSlots);

  Slot& slot_for(uint64_t key) {
    size_t index = key >> (64 - kSlotBits);
    while (slots_[index].key != 0 && slots_[index].key != key) index = (index + 1) % kSlots;
    return slots_[index];
  }
  bool make_room(size_t bytes) { return used_ + bytes <= kChunkBytes || next_chunk(); }
  void commit(size_t bytes) {
    used_ += bytes;
    chunk_->committed.store(used_, std::memory_order_release);
  }
  NameId define(Slot& slot, const Text& text);
  void forget_names();
  bool next_chunk();
  void drop();

  Link& link_;
  const uint32_t id_;
  const uint32_t thread_;
  uint32_t sequence_ = 0;
  ChunkHeader* chunk_ = nullptr;
  char* data_ = nullptr;
  size_t used_ = kChunkBytes;
  LossCause obstacle_ = kBufferFull;  // why the last claim failed

  std::unique_ptr<Slot[]> slots_;
  size_t name_count_ = 0;
  size_t name_bytes_ = 0;
  bool names_are_full_ = false;  // the next record's names might not fit
  bool record_spoilt_ = false;
};

}  // namespace kernwire::probe

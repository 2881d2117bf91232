#include "agent/probe/writer.h"

#include <algorithm>
#include <functional>

#include "agent/probe/link.h"
#include "agent/probe/system.h"

namespace kernwire::probe {

Text Text::of(std::string_view text) {
  return {text, std::hash<std::string_view>()(text) | 1};
}

Writer::Writer(Link& link, uint32_t id)
    : link_(link), id_(id), thread_(current_thread_id()), slots_(new Slot[kSlots]()) {}

NameId Writer::define(Slot& slot, const Text& text) {
  const size_t length = std::min(text.text.size(), kMaxNameLength);
  const size_t size = sizeof(NameRecord) + padded(length);
  if (!make_room(size)) {
    record_spoilt_ = true;
    return 0;
  }
  const NameRecord record{.id = static_cast<NameId>(++name_count_),
                          .length = static_cast<uint32_t>(length)};
  std::memcpy(data_ + used_, &record, sizeof record);
  text.text.copy(data_ + used_ + sizeof record, length);
  commit(size);
  name_bytes_ += length;
  names_are_full_ =
      name_count_ + 2 > kMaxNames || name_bytes_ + 2 * kMaxNameLength > kMaxNameTableBytes;
  slot = {text.key, record.id};
  return record.id;
}

void Writer::forget_names() {
  std::fill_n(slots_.get(), kSlots, Slot{});
  name_count_ = 0;
  name_bytes_ = 0;
  names_are_full_ = false;
}

bool Writer::next_chunk() {
  const Link::Claim claim = link_.claim_chunk();
  obstacle_ = claim.obstacle;
  // The old chunk is kept meanwhile, so that finish() always has one to mark.
  if (claim.chunk == nullptr) return false;
  if (chunk_ != nullptr) chunk_->state.store(kFull, std::memory_order_release);
  chunk_ = claim.chunk;
  data_ = claim.data;
  used_ = 0;
  chunk_->committed.store(0, std::memory_order_relaxed);
  chunk_->writer.store(id_, std::memory_order_relaxed);
  chunk_->sequence.store(sequence_++, std::memory_order_relaxed);
  chunk_->thread.store(thread_, std::memory_order_relaxed);
  chunk_->state.store(kWriting, std::memory_order_release);
  return true;
}

void Writer::drop() {
  link_.count_loss(obstacle_);
}

void Writer::finish() {
  if (chunk_ != nullptr) chunk_->state.store(kLast, std::memory_order_release);
  chunk_ = nullptr;
  used_ = kChunkBytes;
}

}  // namespace kernwire::probe

#include "agent/probe/buffer_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace kernwire::probe {
namespace {

constexpr size_t kInitialBuffers = 32;
constexpr size_t kMostKept = 128;

// Not malloc: we may be called where the program's own allocator can't be.
uint8_t* allocate_buffer() {
  void* memory = mmap(nullptr, BufferPool::kBufferBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  return memory == MAP_FAILED ? nullptr : static_cast<uint8_t*>(memory);
}

}  // namespace

BufferPool::BufferPool() {
  free_.reserve(kMostKept);
  lent_.reserve(8 * kMostKept);
  for (size_t i = 0; i < kInitialBuffers; ++i) {
    if (uint8_t* buffer = allocate_buffer()) free_.push_back(buffer);
  }
}

uint8_t* BufferPool::lend() {
  const std::lock_guard lock(mutex_);
  uint8_t* buffer = free_.empty() ? allocate_buffer() : free_.back();
  if (!free_.empty()) free_.pop_back();
  if (buffer != nullptr) lent_.push_back({buffer, loans_++});
  return buffer;
}

bool BufferPool::is_lent(const uint8_t* buffer) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::find(lent_, buffer, &Loan::buffer) != lent_.end();
}

void BufferPool::take_back(uint8_t* buffer) {
  // The first byte stays until the loan ends, for any_holds_records().
  std::memset(buffer + 1, 0, kBufferBytes - 1);
  {
    const std::lock_guard lock(mutex_);
    *buffer = 0;
    lent_.erase(std::ranges::find(lent_, buffer, &Loan::buffer));
    if (free_.size() < kMostKept) return free_.push_back(buffer);
  }
  munmap(buffer, kBufferBytes);
}

uint64_t BufferPool::loans() const {
  const std::lock_guard lock(mutex_);
  return loans_;
}

bool BufferPool::any_outstanding(uint64_t count) const {
  const std::lock_guard lock(mutex_);
  return !lent_.empty() && lent_.front().number < count;
}

bool BufferPool::any_holds_records(uint64_t count) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(lent_, [count](const Loan& loan) {
    // A record begins with its kind, which is never 0.
    return loan.number < count && __atomic_load_n(loan.buffer, __ATOMIC_RELAXED) != 0;
  });
}

std::optional<uint64_t> BufferPool::copy_lent(uint64_t first, uint64_t count,
                                              std::vector<uint8_t>& copy) const {
  copy.resize(kBufferBytes);
  const std::lock_guard lock(mutex_);
  const auto loan = std::ranges::lower_bound(lent_, first, {}, &Loan::number);
  if (loan == lent_.end() || loan->number >= count) return std::nullopt;
  std::memcpy(copy.data(), loan->buffer, kBufferBytes);
  return loan->number;
}

}  // namespace kernwire::probe

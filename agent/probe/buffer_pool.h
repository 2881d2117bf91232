#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

namespace kernwire::probe {

// Zeroed buffers for CUPTI to fill. Thread-safe, and calls nothing of CUPTI's under its lock.
class BufferPool {
 public:
  // Small, because a buffer that holds one unfinished kernel is delivered only once it is full.
  static constexpr size_t kBufferBytes = 128 << 10;

  BufferPool();

  // Allocates when the pool is empty, since CUPTI before 12.9 crashes if it gets no buffer.
  uint8_t* lend();
  // False for a buffer of another CUPTI client, which we must not touch.
  bool is_lent(const uint8_t* buffer) const;
  void take_back(uint8_t* buffer);

  // Loans are numbered from 0. These give the number of loans so far, and whether CUPTI still has
  // any of the first `count`.
  uint64_t loans() const;
  bool any_outstanding(uint64_t count) const;
  // Whether CUPTI has written to any of the first `count` loans that it still has.
  bool any_holds_records(uint64_t count) const;
  // Among loans `first` to `count` - 1, copies the oldest buffer that CUPTI still has. Returns that
  // loan's number.
  std::optional<uint64_t> copy_lent(uint64_t first, uint64_t count,
                                    std::vector<uint8_t>& copy) const;

 private:
  struct Loan {
    uint8_t* buffer;
    uint64_t number;
  };

  mutable std::mutex mutex_;
  std::vector<uint8_t*> free_;
  std::vector<Loan> lent_;  // oldest first
  uint64_t loans_ = 0;
};

}  // namespace kernwire::probe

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

  // Allocates when the pool is empty, since declining crashes CUPTI before 12.9.
  uint8_t* lend();
  // False for a buffer of another CUPTI client, which we must not touch.
  bool is_lent(const uint8_t* buffer) const;
  void take_back(uint8_t* buffer);

  // How many were ever lent, and whether any of the first `count` is still out.
  uint64_t loans() const;
  bool any_outstanding(uint64_t count) const;
  // Whether CUPTI has written to any such.
  bool any_holds_records(uint64_t count) const;
  // Copies the oldest buffer that is still out of loans `first` to `count` - 1, and returns its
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

// Calls that ask CUDA for memory, and what the note `out_of_memory` says of those that got none.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kernwire {

// True for cudaMalloc, cuMemCreate, cudaHostAlloc and similar calls.
bool allocates_memory(std::string_view call);

// One process's allocation calls, added in any order.
class AllocationCalls {
 public:
  void add(std::string_view call, int64_t start_ns, int64_t correlation, int64_t result);

  bool any_failed() const { return failures_ > 0; }
  // `pid` is 0 if it is not known.
  std::string describe_failures(int64_t pid) const;

 private:
  struct Memory {
    int64_t last_failure_ns = INT64_MIN;
    int64_t last_success_ns = INT64_MIN;
  };

  int64_t failures_ = 0;
  int64_t failed_correlation_ = 0;
  std::string last_failed_call_;
  Memory device_, pinned_;
};

}  // namespace kernwire

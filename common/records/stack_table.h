#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>

#include "common/records/batch_builder.h"

namespace kernwire {

// Numbers the frames and stacks of one process. It adds each to the batch when it first sees it.
// Not thread-safe.
class StackTable {
 public:
  explicit StackTable(int64_t process) : process_(process) {}

  int64_t frame(BatchBuilder& builder, const Frame& frame);
  // `frames` are numbers from frame(), innermost first. In a backward pass, `forward_stack` is the
  // stack of the forward operator that caused the call. Returns kNull if both are missing.
  int64_t stack(BatchBuilder& builder, std::span<const int64_t> frames,
                int64_t forward_stack = kNull);

 private:
  int64_t process_;
  std::unordered_map<std::string, int64_t> frames_;
  std::unordered_map<std::string, int64_t> stacks_;
};

}  // namespace kernwire

// nsys packs a process's id and a thread's into one number, such as globalTid.
#pragma once

#include <optional>

#include "common/records/batch_columns.h"

namespace kernwire::readers {

constexpr int kNsysIdBits = 24;
constexpr int64_t kNsysIdMask = (1 << kNsysIdBits) - 1;

inline int64_t pid_in(std::optional<int64_t> global_id) {
  return global_id ? (*global_id >> kNsysIdBits) & kNsysIdMask : kNull;
}

inline int64_t tid_in(std::optional<int64_t> global_id) {
  return global_id ? *global_id & kNsysIdMask : kNull;
}

}  // namespace kernwire::readers

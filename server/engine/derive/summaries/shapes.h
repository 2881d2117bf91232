#pragma once

#include "server/engine/derive/deriver.h"
#include "server/engine/derive/operations.h"

namespace kernwire::engine::derive {

// Kernels by the way that they were launched, for analysis/tables/launch_occupancy.sql.
inline Layout shapes_layout(std::string name) {
  return {std::move(name),
          "process, device, name text, is_communication flag, threads, registers, shared_bytes,"
          "configured_shared_bytes, occupancy_ppm, blocks",
          "sum count, sum total_ns, max max_ns, with start_ns"};
}

inline void add_shape(Tally& shapes, int64_t process, const Operation& kernel) {
  const Shape& shape = *kernel->shape;
  shapes.add({process, kernel->lane->device, shape.name, kernel.kind == WorkKind::kCommunication,
              shape.threads, shape.registers, shape.shared_bytes, shape.configured_shared_bytes,
              shape.occupancy_ppm, shape.blocks},
             {1, kernel.counted, kernel->duration, kernel->start});
}

}  // namespace kernwire::engine::derive

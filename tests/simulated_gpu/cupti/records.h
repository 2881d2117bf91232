// Activity records. Later releases only append to the 12.1 structs, so a record is its 12.1 struct
// followed by zeros, up to the stride of the release being played.
#pragma once

#include <cupti.h>

#include <cstddef>
#include <cstdint>

#include "tests/simulated_gpu/common/bridge.h"

namespace simulated_gpu {

// Zero for a kind that the stand-in does not know.
size_t record_stride(CUpti_ActivityKind kind);

// 12.8 appended a count of batched copies, which is never zero.
struct CopyRecord {
  CUpti_ActivityMemcpy5 copy;
  uint64_t copy_count;
};

CUpti_ActivityKernel9 kernel_record(const Work& work, uint64_t grid_id);
CopyRecord copy_record(const Work& work);
CUpti_ActivityMemcpyPtoP4 peer_copy_record(const Work& work);
CUpti_ActivityMemset4 fill_record(const Work& work);
CUpti_ActivityAPI api_record(const ApiCall& call, uint32_t process);
CUpti_ActivitySynchronization wait_record(const Wait& wait);
CUpti_ActivityCudaEvent event_record(const Origin& origin, uint32_t event);
CUpti_ActivityMemory3 memory_record(const MemoryChange& change, uint32_t process);
CUpti_ActivityDevice4 device_record(uint32_t ordinal, const CUuuid& uuid);
CUpti_ActivityContext context_record(const ContextInfo& context);
CUpti_ActivityOverhead overhead_record(uint32_t process);

// Clears the times of GPU work that lie after `now`, as a forced flush finds them.
void erase_future_times(CUpti_Activity* record, uint64_t now);

}  // namespace simulated_gpu

// Entry points that only torch.profiler uses.
#include <cupti.h>

#include <array>
#include <vector>

#include "tests/simulated_gpu/common/settings.h"

namespace {

// The ids are only kept: no record of them is made.
thread_local std::array<std::vector<uint64_t>, CUPTI_EXTERNAL_CORRELATION_KIND_SIZE> external_ids;

}  // namespace

extern "C" {

CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind,
                                                   uint64_t id) {
  if (kind >= external_ids.size()) return CUPTI_ERROR_INVALID_PARAMETER;
  external_ids[kind].push_back(id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind,
                                                  uint64_t* id) {
  if (kind >= external_ids.size()) return CUPTI_ERROR_INVALID_PARAMETER;
  if (external_ids[kind].empty()) return CUPTI_ERROR_QUEUE_EMPTY;
  if (id != nullptr) *id = external_ids[kind].back();
  external_ids[kind].pop_back();
  return CUPTI_SUCCESS;
}

// torch.profiler calls it only under TEARDOWN_CUPTI=1, and Kernwire never may.
CUptiResult cuptiFinalize() {
  simulated_gpu::die("cuptiFinalize is not simulated");
}

}  // extern "C"

// The one file that is compiled separately for libcupti.so.12 and libcupti.so.13.
#include "tests/simulated_gpu/cupti/version.h"

#include "tests/simulated_gpu/common/settings.h"

namespace simulated_gpu {

uint32_t cupti_version() {
  const uint32_t chosen = settings().cupti_version;
  if (chosen != 0) return chosen;
  return SIMULATED_CUPTI_MAJOR == 12 ? kCupti12_9 : kCupti13_0;
}

}  // namespace simulated_gpu

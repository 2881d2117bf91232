// A bare CUPTI client for CUDA_INJECTION64_PATH. At exit it prints what it received.
#include <cupti.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <iostream>

namespace {

constexpr size_t kBufferBytes = size_t{128} << 10;

std::array<std::atomic<uint64_t>, CUPTI_ACTIVITY_KIND_COUNT> records;
std::atomic<uint64_t> kernel_ns;

void request(uint8_t** buffer, size_t* size, size_t* max_records) {
  *buffer = new uint8_t[kBufferBytes];
  *size = kBufferBytes;
  *max_records = 0;
}

void complete(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
              size_t used) {
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    ++records[record->kind];
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    const auto* kernel = reinterpret_cast<const CUpti_ActivityKernel9*>(record);
    kernel_ns += kernel->end - kernel->start;
  }
  delete[] buffer;
}

void print_counts() {
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  std::cout << "kernels=" << records[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] << " copies="
            << records[CUPTI_ACTIVITY_KIND_MEMCPY] + records[CUPTI_ACTIVITY_KIND_MEMCPY2]
            << " memsets=" << records[CUPTI_ACTIVITY_KIND_MEMSET] << " calls="
            << records[CUPTI_ACTIVITY_KIND_RUNTIME] + records[CUPTI_ACTIVITY_KIND_DRIVER]
            << " kernel_ns=" << kernel_ns << '\n';
}

}  // namespace

extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  cuptiActivityRegisterCallbacks(request, complete);
  for (const auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                          CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET,
                          CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER}) {
    cuptiActivityEnable(kind);
  }
  std::atexit(print_counts);
  return 1;
}

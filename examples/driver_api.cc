// Loads a kernel from PTX text and launches it five times, with the driver API alone.
#include <cuda.h>

#include <cstdio>
#include <vector>

#include "examples/check_driver.h"

namespace {

constexpr unsigned kElements = 1 << 18;
constexpr size_t kBytes = kElements * sizeof(unsigned);
constexpr unsigned kBlockSize = 256;
constexpr int kLaunches = 5;

// increment(values): each thread adds one to its own element.
constexpr char kPtx[] = R"(
.version 7.0
.target sm_75
.address_size 64

.visible .entry increment(.param .u64 values) {
  .reg .u32 %block, %size, %thread, %index, %value;
  .reg .u64 %address;
  ld.param.u64 %address, [values];
  cvta.to.global.u64 %address, %address;
  mov.u32 %block, %ctaid.x;
  mov.u32 %size, %ntid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %index, %block, %size, %thread;
  mad.wide.u32 %address, %index, 4, %address;
  ld.global.u32 %value, [%address];
  add.u32 %value, %value, 1;
  st.global.u32 [%address], %value;
  ret;
}
)";

}  // namespace

int main() {
  CUdevice device = 0;
  CUcontext context = nullptr;
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxSetCurrent(context));

  CUmodule module = nullptr;
  CUfunction increment = nullptr;
  CHECK(cuModuleLoadData(&module, kPtx));
  CHECK(cuModuleGetFunction(&increment, module, "increment"));

  std::vector<unsigned> values(kElements, 1);
  CUdeviceptr device_values = 0;
  CHECK(cuMemAlloc(&device_values, kBytes));
  CHECK(cuMemcpyHtoD(device_values, values.data(), kBytes));
  void* arguments[] = {&device_values};
  for (int i = 0; i < kLaunches; ++i) {
    CHECK(cuLaunchKernel(increment, kElements / kBlockSize, 1, 1, kBlockSize, 1, 1, 0, nullptr,
                         arguments, nullptr));
  }
  CHECK(cuCtxSynchronize());
  CHECK(cuMemcpyDtoH(values.data(), device_values, kBytes));

  CHECK(cuMemFree(device_values));
  CHECK(cuModuleUnload(module));
  CHECK(cuDevicePrimaryCtxRelease(device));
  std::printf("driver_api: %d launches over %u elements\n", kLaunches, kElements);
}

// green_contexts WAY...: launches one kernel once for each argument, with as many blocks as the
// argument's position. A WAY is `plain`, `stream` (in a green context's stream) or `current` (with
// a green context current). It prints how many blocks it launched, and how many of them ran.
#include <cuda.h>

#include <cstdio>
#include <string_view>

#include "examples/check_driver.h"

#if CUDA_VERSION >= 12050

namespace {

constexpr unsigned kMultiprocessors = 16;
constexpr const char* kSource = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry count_blocks(.param .u64 total) {
  .reg .u64 %total;
  ld.param.u64 %total, [total];
  red.add.u32 [%total], 1;
  ret;
}
)";

CUgreenCtx create_green_context(CUdevice device) {
  CUdevResource whole{};
  CUdevResource part{};
  unsigned parts = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CHECK(cuDeviceGetDevResource(device, &whole, CU_DEV_RESOURCE_TYPE_SM));
  CHECK(cuDevSmResourceSplitByCount(&part, &parts, &whole, nullptr, 0, kMultiprocessors));
  CHECK(cuDevResourceGenerateDesc(&description, &part, 1));
  CHECK(cuGreenCtxCreate(&green, description, device, CU_GREEN_CTX_DEFAULT_STREAM));
  return green;
}

}  // namespace

int main(int argc, char** argv) {
  CUdevice device = 0;
  CUcontext primary = nullptr;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CUdeviceptr total = 0;
  unsigned counted = 0;
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDevicePrimaryCtxRetain(&primary, device));
  CHECK(cuCtxSetCurrent(primary));
  CHECK(cuModuleLoadData(&module, kSource));
  CHECK(cuModuleGetFunction(&kernel, module, "count_blocks"));
  CHECK(cuMemAlloc(&total, sizeof counted));
  CHECK(cuMemcpyHtoD(total, &counted, sizeof counted));
  CHECK(cuCtxSynchronize());

  CUgreenCtx green = create_green_context(device);
  CUcontext green_as_context = nullptr;
  CUstream green_stream = nullptr;
  CHECK(cuCtxFromGreenCtx(&green_as_context, green));
  CHECK(cuGreenCtxStreamCreate(&green_stream, green, CU_STREAM_NON_BLOCKING, 0));

  int blocks = 0;
  for (int position = 1; position < argc; ++position) {
    const std::string_view way = argv[position];
    if (way != "plain" && way != "stream" && way != "current") {
      std::fprintf(stderr, "usage: green_contexts (plain|stream|current)...\n");
      return 2;
    }
    CUstream stream = way == "stream" ? green_stream : nullptr;
    void* argument = &total;
    CHECK(cuCtxSetCurrent(way == "current" ? green_as_context : primary));
    CHECK(cuLaunchKernel(kernel, position, 1, 1, 1, 1, 1, 0, stream, &argument, nullptr));
    CHECK(cuStreamSynchronize(stream));
    blocks += position;
  }

  CHECK(cuCtxSetCurrent(primary));
  CHECK(cuMemcpyDtoH(&counted, total, sizeof counted));
  CHECK(cuStreamDestroy(green_stream));
  CHECK(cuGreenCtxDestroy(green));
  CHECK(cuMemFree(total));
  CHECK(cuDevicePrimaryCtxRelease(device));
  std::printf("{\"blocks\": %d, \"blocks_counted\": %u}\n", blocks, counted);
}

#else

int main() {
  std::fprintf(stderr, "green_contexts must be built with CUDA 12.5 or newer\n");
  return 2;
}

#endif

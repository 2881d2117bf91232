// quirks CASE: does one thing that CUPTI reports in a way that is easy to misread.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <map>
#include <string>

#include "examples/check_runtime.h"

__global__ void spin(uint64_t nanoseconds) {
  uint64_t start = 0;
  uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < nanoseconds);
}

__global__ void too_wide(int) {}

namespace {

constexpr uint64_t kMillisecond = 1'000'000;

// Asks about work that is running and work that has ended, and waits once for each of three things.
void polls() {
  cudaStream_t stream = nullptr;
  cudaEvent_t event = nullptr;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaEventCreate(&event));
  spin<<<1, 1, 0, stream>>>(500 * kMillisecond);
  CHECK(cudaEventRecord(event, stream));
  cudaEventQuery(event);
  cudaStreamQuery(stream);
  CHECK(cudaEventSynchronize(event));
  CHECK(cudaStreamSynchronize(stream));
  CHECK(cudaEventQuery(event));
  CHECK(cudaStreamQuery(stream));
  CHECK(cudaDeviceSynchronize());
}

// One launch works, and five ask for more threads than a block can have. Nothing checks them.
void failed_launches() {
  spin<<<1, 1>>>(kMillisecond);
  for (int i = 0; i < 5; ++i) too_wide<<<1, 2048>>>(i);
  CHECK(cudaDeviceSynchronize());
}

// Allocates and frees 1 MiB twice, while the GPU has two contexts.
void two_contexts() {
  CHECK(cudaFree(nullptr));
  // By name, since a run path to the toolkit's stub of the driver would hide the real one.
  const auto create = reinterpret_cast<cudaError_t (*)(void**, unsigned, int)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxCreate_v2"));
  void* second = nullptr;
  CHECK(create(&second, 0, 0));
  for (int i = 0; i < 2; ++i) {
    void* memory = nullptr;
    CHECK(cudaMalloc(&memory, 1 << 20));
    spin<<<1, 1>>>(kMillisecond);
    CHECK(cudaFree(memory));
  }
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string, void (*)()> cases = {
      {"polls", polls}, {"failed-launches", failed_launches}, {"two-contexts", two_contexts}};
  const auto chosen = cases.find(count == 2 ? arguments[1] : "");
  if (chosen == cases.end()) return std::fputs("quirks: no such case\n", stderr), 2;
  chosen->second();
}

// Computes y = a * x + y ten times, with an NVTX range around each phase.
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <vector>

#include "examples/check_runtime.h"

constexpr int kElements = 1 << 20;
constexpr size_t kBytes = kElements * sizeof(float);
constexpr int kBlockSize = 256;
constexpr int kRounds = 10;

__global__ void saxpy(int count, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] = a * x[i] + y[i];
}

int main() {
  std::vector<float> x(kElements, 1.0F);
  std::vector<float> y(kElements, 2.0F);
  float* device_x = nullptr;
  float* device_y = nullptr;
  CHECK(cudaMalloc(&device_x, kBytes));
  CHECK(cudaMalloc(&device_y, kBytes));

  nvtxRangePushA("upload");
  CHECK(cudaMemcpy(device_x, x.data(), kBytes, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpy(device_y, y.data(), kBytes, cudaMemcpyHostToDevice));
  nvtxRangePop();

  nvtxRangePushA("compute");
  for (int round = 0; round < kRounds; ++round) {
    saxpy<<<kElements / kBlockSize, kBlockSize>>>(kElements, 0.5F, device_x, device_y);
  }
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
  nvtxRangePop();

  nvtxRangePushA("download");
  CHECK(cudaMemcpy(y.data(), device_y, kBytes, cudaMemcpyDeviceToHost));
  nvtxRangePop();

  CHECK(cudaFree(device_x));
  CHECK(cudaFree(device_y));
  std::printf("saxpy: %d rounds over %d elements\n", kRounds, kElements);
}

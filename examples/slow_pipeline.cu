// A simulation loop with a common mistake: every step copies the whole state to pageable host
// memory and back, and waits. With --fixed the state stays on the GPU until the end.
#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <cstdio>
#include <cstring>
#include <vector>

#include "examples/check_runtime.h"

constexpr int kParticles = 1 << 22;
constexpr size_t kBytes = kParticles * sizeof(float);
constexpr int kBlockSize = 256;
constexpr int kBlocks = kParticles / kBlockSize;
constexpr int kSteps = 50;
constexpr float kTimeStep = 0.01F;

__global__ void accelerate(const float* positions, float* velocities) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  velocities[i] -= positions[i] * kTimeStep;
}

__global__ void advance(float* positions, const float* velocities) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  positions[i] += velocities[i] * kTimeStep;
}

void transfer(const char* range, float* to, const float* from, cudaMemcpyKind direction) {
  nvtxRangePushA(range);
  CHECK(cudaMemcpy(to, from, kBytes, direction));
  nvtxRangePop();
}

int main(int argc, char** argv) {
  const bool fixed = argc == 2 && std::strcmp(argv[1], "--fixed") == 0;
  if (argc > 1 && !fixed) {
    std::fprintf(stderr, "usage: slow_pipeline [--fixed]\n");
    return 2;
  }

  std::vector<float> host_positions(kParticles, 1.0F);
  float* positions = nullptr;
  float* velocities = nullptr;
  CHECK(cudaMalloc(&positions, kBytes));
  CHECK(cudaMalloc(&velocities, kBytes));
  CHECK(cudaMemset(velocities, 0, kBytes));

  const auto start = std::chrono::steady_clock::now();
  for (int step = 0; step < kSteps; ++step) {
    nvtxRangePushA("step");
    if (!fixed || step == 0) {
      transfer("upload", positions, host_positions.data(), cudaMemcpyHostToDevice);
    }
    accelerate<<<kBlocks, kBlockSize>>>(positions, velocities);
    advance<<<kBlocks, kBlockSize>>>(positions, velocities);
    CHECK(cudaGetLastError());
    if (!fixed || step == kSteps - 1) {
      CHECK(cudaDeviceSynchronize());
      transfer("download", host_positions.data(), positions, cudaMemcpyDeviceToHost);
    }
    nvtxRangePop();
  }
  const std::chrono::duration<double, std::milli> elapsed =
      std::chrono::steady_clock::now() - start;

  CHECK(cudaFree(positions));
  CHECK(cudaFree(velocities));
  std::printf("slow_pipeline: %d steps in %.1f ms\n", kSteps, elapsed.count());
}

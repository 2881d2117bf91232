// Captures one step of a heat equation solver as a CUDA graph, then launches it twenty times.
#include <cstdio>

#include "examples/check_runtime.h"

constexpr int kCells = 1 << 20;
constexpr size_t kBytes = kCells * sizeof(float);
constexpr int kBlockSize = 256;
constexpr int kSteps = 20;

__global__ void add_heat(float* cells) {
  cells[kCells / 2] += 100.0F;
}

__global__ void diffuse(const float* cells, float* next) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i > 0 && i < kCells - 1) next[i] = 0.5F * cells[i] + 0.25F * (cells[i - 1] + cells[i + 1]);
}

int main() {
  float* cells = nullptr;
  float* next = nullptr;
  cudaStream_t stream = nullptr;
  CHECK(cudaMalloc(&cells, kBytes));
  CHECK(cudaMalloc(&next, kBytes));
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaMemsetAsync(cells, 0, kBytes, stream));
  CHECK(cudaMemsetAsync(next, 0, kBytes, stream));

  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  add_heat<<<1, 1, 0, stream>>>(cells);
  diffuse<<<kCells / kBlockSize, kBlockSize, 0, stream>>>(cells, next);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpyAsync(cells, next, kBytes, cudaMemcpyDeviceToDevice, stream));
  CHECK(cudaStreamEndCapture(stream, &graph));

  cudaGraphExec_t step = nullptr;
  CHECK(cudaGraphInstantiate(&step, graph, 0));
  for (int i = 0; i < kSteps; ++i) CHECK(cudaGraphLaunch(step, stream));
  CHECK(cudaStreamSynchronize(stream));

  CHECK(cudaGraphExecDestroy(step));
  CHECK(cudaGraphDestroy(graph));
  CHECK(cudaStreamDestroy(stream));
  CHECK(cudaFree(cells));
  CHECK(cudaFree(next));
  std::printf("graphs: %d launches of a three-node graph\n", kSteps);
}

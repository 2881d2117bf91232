// Launches kernels whose hardware counters follow from their code, and prints those as JSON.
#include <cstdio>

#include "examples/check_runtime.h"

namespace {

constexpr int kThreads = 1 << 20;
constexpr int kBlock = 256;
constexpr int kWarp = 32;
constexpr int kFloatsInSector = 8;
constexpr int kMultiplyAdds = 64;

}  // namespace

// If a replay did not restore memory, the total would be too high.
extern "C" __global__ void count_blocks(unsigned* total) {
  if (threadIdx.x == 0) atomicAdd(total, 1);
}

extern "C" __global__ void coalesced_load(const float* in, float* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i];
}

// Each thread reads from a sector of its own.
extern "C" __global__ void strided_load(const float* in, float* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i * kFloatsInSector];
}

extern "C" __global__ void multiply_add(float* out, float x) {
  float value = x;
#pragma unroll
  for (int i = 0; i < kMultiplyAdds; ++i) value = __fmaf_rn(value, x, x);
  out[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

namespace {

void print_load(const char* kernel, int sectors) {
  const int used = kThreads / kFloatsInSector;
  std::printf(R"("%s": {"sm__ctas_launched.sum": %d, )"
              R"("l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum": %d, )"
              R"("l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum": %d, )"
              R"("gld_coherent": %d, "gld_incoherent": %d}, )",
              kernel, kThreads / kBlock, kThreads / kWarp, sectors, used, sectors - used);
}

}  // namespace

int main() {
  float* in = nullptr;
  float* out = nullptr;
  unsigned* total = nullptr;
  CHECK(cudaMalloc(&in, sizeof(float) * kThreads * kFloatsInSector));
  CHECK(cudaMalloc(&out, sizeof(float) * kThreads));
  CHECK(cudaMalloc(&total, sizeof(unsigned)));
  CHECK(cudaMemset(total, 0, sizeof(unsigned)));

  const dim3 grid(7, 5, 3);
  count_blocks<<<grid, 2 * kWarp>>>(total);
  coalesced_load<<<kThreads / kBlock, kBlock>>>(in, out);
  strided_load<<<kThreads / kBlock, kBlock>>>(in, out);
  multiply_add<<<kThreads / kBlock, kBlock>>>(out, 0.5F);
  CHECK(cudaGetLastError());
  unsigned counted = 0;
  CHECK(cudaMemcpy(&counted, total, sizeof counted, cudaMemcpyDeviceToHost));

  const unsigned blocks = grid.x * grid.y * grid.z;
  std::printf(R"({"blocks": %u, "blocks_counted": %u, "kernels": {)", blocks, counted);
  std::printf(R"("count_blocks": {"sm__ctas_launched.sum": %u, "sm__warps_launched.sum": %u}, )",
              blocks, 2 * blocks);
  print_load("coalesced_load", kThreads / kFloatsInSector);
  print_load("strided_load", kThreads);
  std::printf("\"multiply_add\": {\"flop_count_sp\": %d}}}\n", 2 * kMultiplyAdds * kThreads);
}

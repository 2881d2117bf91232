// launch_patterns COUNT: launches empty, 10 µs and 100 µs kernels densely, with a sync after each,
// and by graph. It prints the nanoseconds that a launch takes in each, and how many it made in all.
#include <cuda.h>

#include <chrono>
#include <cstdio>
#include <functional>
#include <string>

#include "examples/check_driver.h"
#include "tests/programs/spin_kernel.h"

namespace {

constexpr int kBurst = 100;

CUstream stream = nullptr;
long launches = 0;

// After one burst to warm up.
void time_bursts(const std::string& name, int bursts, const std::function<void()>& burst) {
  burst();
  CHECK(cuStreamSynchronize(stream));
  const auto began = std::chrono::steady_clock::now();
  for (int i = 0; i < bursts; ++i) burst();
  CHECK(cuStreamSynchronize(stream));
  const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - began;
  std::printf("\"%s\": %.1f, ", name.c_str(), took.count() / bursts / kBurst);
  launches += long{bursts + 1} * kBurst;
}

void time_kernel(const std::string& name, CUfunction kernel, uint64_t nanoseconds, int bursts) {
  void* argument = &nanoseconds;
  const auto launch_burst = [&](bool waits) {
    for (int i = 0; i < kBurst; ++i) {
      CHECK(cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, stream,
                           nanoseconds > 0 ? &argument : nullptr, nullptr));
      if (waits) CHECK(cuStreamSynchronize(stream));
    }
  };
  time_bursts(name + ", dense", bursts, [&] { launch_burst(false); });
  time_bursts(name + ", with syncs", bursts, [&] { launch_burst(true); });
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  launch_burst(false);
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  time_bursts(name + ", by graph", bursts, [&] { CHECK(cuGraphLaunch(executable, stream)); });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return std::fputs("usage: launch_patterns COUNT\n", stderr), 2;
  const int bursts = std::stoi(argv[1]) / kBurst;
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction empty = nullptr, spin = nullptr;
  const std::string ptx =
      ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry empty() { ret; }\n" +
      spin_kernel("spin");
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuModuleLoadData(&module, ptx.c_str()));
  CHECK(cuModuleGetFunction(&empty, module, "empty"));
  CHECK(cuModuleGetFunction(&spin, module, "spin"));
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  std::printf("{");
  time_kernel("empty", empty, 0, bursts);
  time_kernel("10 us", spin, 10'000, 1 + bursts / 4);
  time_kernel("100 us", spin, 100'000, 1 + bursts / 40);
  std::printf("\"launches\": %ld}\n", launches);
}

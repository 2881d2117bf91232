// launch_storm COUNT RATE_PER_SECOND: launches COUNT empty kernels at a steady rate, taking four
// names and shapes in turn on two streams. A rate of 0 means as fast as possible.
#include <cuda.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <string>
#include <string_view>
#include <thread>

#include "examples/check_driver.h"

namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Shape {
  const char* name;
  unsigned grid_x, grid_y, block_x, block_y, shared_bytes;
};

constexpr std::array<Shape, 4> kShapes = {{{"storm_add", 64, 1, 256, 1, 0},
                                           {"storm_scale", 128, 1, 128, 1, 0},
                                           {"storm_reduce", 1, 1, 1024, 1, 4096},
                                           {"storm_transpose", 8, 8, 16, 16, 1024}}};

bool parse(std::string_view text, uint64_t& value) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end();
}

std::array<CUfunction, kShapes.size()> load_kernels() {
  std::string ptx = ".version 7.0\n.target sm_75\n.address_size 64\n";
  for (const Shape& shape : kShapes) {
    ptx += std::string(".visible .entry ") + shape.name + "() { ret; }\n";
  }
  CUmodule module = nullptr;
  CHECK(cuModuleLoadData(&module, ptx.c_str()));
  std::array<CUfunction, kShapes.size()> kernels{};
  for (size_t i = 0; i < kShapes.size(); ++i) {
    CHECK(cuModuleGetFunction(&kernels[i], module, kShapes[i].name));
  }
  return kernels;
}

}  // namespace

int main(int argc, char** argv) {
  uint64_t count = 0;
  uint64_t rate = 0;
  if (argc != 3 || !parse(argv[1], count) || !parse(argv[2], rate)) {
    std::fprintf(stderr, "usage: launch_storm COUNT RATE_PER_SECOND\n");
    return 2;
  }

  CUdevice device = 0;
  CUcontext context = nullptr;
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxSetCurrent(context));
  const auto kernels = load_kernels();
  std::array<CUstream, 2> streams{};
  for (CUstream& stream : streams) CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));

  // Sleeping about once a millisecond keeps the pace without taking a core.
  const uint64_t burst = std::max<uint64_t>(rate / 1000, 1);
  const auto start = Clock::now();
  for (uint64_t done = 0; done < count;) {
    const size_t turn = done % kShapes.size();
    const Shape& shape = kShapes[turn];
    CHECK(cuLaunchKernel(kernels[turn], shape.grid_x, shape.grid_y, 1, shape.block_x, shape.block_y,
                         1, shape.shared_bytes, streams[turn % streams.size()], nullptr, nullptr));
    ++done;
    if (rate != 0 && (done % burst == 0 || done == count)) {
      const Seconds due(static_cast<double>(done) / static_cast<double>(rate));
      std::this_thread::sleep_until(start + std::chrono::duration_cast<Clock::duration>(due));
    }
  }
  CHECK(cuCtxSynchronize());
  const double seconds = Seconds(Clock::now() - start).count();

  CHECK(cuDevicePrimaryCtxRelease(device));
  std::printf("{\"launches\": %" PRIu64 ", \"seconds\": %.6f, \"rate_per_second\": %.1f}\n", count,
              seconds, static_cast<double>(count) / seconds);
}

// nvtx_cost PAIRS [stalls]: pushes and pops NVTX ranges back to back, and prints what a pair costs.
// With `stalls` it times each pair too, which adds a clock read to it.
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <string>
#include <vector>

namespace {

constexpr std::array kNames = {"forward",          "aten::linear", "aten::layer_norm",
                               "attention.scores", "aten::add_",   "optimizer.step",
                               "load next batch"};

int64_t now_ns() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

void pair(size_t turn) {
  nvtxRangePushA(kNames[turn % kNames.size()]);
  nvtxRangePop();
}

template <typename Work>
double mean_ns(size_t turns, Work work) {
  const int64_t began = now_ns();
  for (size_t turn = 0; turn < turns; ++turn) work(turn);
  return static_cast<double>(now_ns() - began) / static_cast<double>(turns);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return std::fputs("usage: nvtx_cost PAIRS [stalls]\n", stderr), 2;
  // The first loads the profiler, and is not timed.
  const size_t pairs = std::stoul(argv[1]) - 1;
  pair(0);
  if (pairs == 0) return 0;
  if (argc == 2) {
    const double clocks = mean_ns(100'000, [](size_t) { now_ns(), now_ns(); });
    std::printf("{\"two_clocks_ns\": %.2f, \"mean_ns\": %.2f}\n", clocks, mean_ns(pairs, pair));
    return 0;
  }
  std::vector<int64_t> times(pairs);
  int64_t before = now_ns();
  for (size_t turn = 0; turn < pairs; ++turn) {
    pair(turn);
    const int64_t after = now_ns();
    times[turn] = after - before;
    before = after;
  }
  std::ranges::sort(times);
  std::printf("{\"p9999_ns\": %ld, \"longest_ns\": %ld}\n", times[pairs - 1 - pairs / 10'000],
              times.back());
}

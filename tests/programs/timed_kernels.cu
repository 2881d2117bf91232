// Does a known amount of every kind of GPU work, and prints it as one line of JSON for a test to
// compare with a profile. Each kernel spins for as many nanoseconds as its first argument says.
#include <nvtx3/nvToolsExtCudaRt.h>

#include <cstdint>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include "examples/check_runtime.h"

__device__ uint64_t gpu_time_ns() {
  uint64_t time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__device__ void busy_wait(uint64_t duration_ns) {
  const uint64_t start = gpu_time_ns();
  while (gpu_time_ns() - start < duration_ns) {
  }
}

extern "C" __global__ void spin_100us(uint64_t duration_ns) {
  busy_wait(duration_ns);
}
extern "C" __global__ void spin_1ms(uint64_t duration_ns) {
  busy_wait(duration_ns);
}
extern "C" __global__ void spin_10ms(uint64_t duration_ns) {
  busy_wait(duration_ns);
}
extern "C" __global__ void spin_in_graph(uint64_t duration_ns) {
  busy_wait(duration_ns);
}

namespace timed {
template <typename T, int kWidth>
__global__ void spin_template(uint64_t duration_ns) {
  busy_wait(duration_ns);
}
}  // namespace timed

namespace {

constexpr char kStreamName[] = "named stream";
constexpr int kGraphNodes = 3;
constexpr int kGraphLaunches = 4;
constexpr size_t kDeviceBytes = 4 << 20;
constexpr size_t kPinnedBytes = 2 << 20;
constexpr size_t kPageableBytes = 1 << 20;

// All the launches of one kernel.
struct Series {
  const char* name;
  void (*kernel)(uint64_t);
  int count;
  uint64_t duration_ns;
  unsigned blocks;
  unsigned threads;
  bool on_named_stream;
  std::vector<std::pair<cudaEvent_t, cudaEvent_t>> intervals;
};

void launch(const Series& series, cudaStream_t stream) {
  series.kernel<<<series.blocks, series.threads, 0, stream>>>(series.duration_ns);
  CHECK(cudaGetLastError());
}

template <typename Work>
void run_between_events(Series& series, cudaStream_t stream, const Work& work) {
  auto& [start, end] = series.intervals.emplace_back();
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&end));
  CHECK(cudaEventRecord(start, stream));
  work();
  CHECK(cudaEventRecord(end, stream));
}

cudaGraphExec_t capture_graph(const Series& series, cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int node = 0; node < kGraphNodes; ++node) launch(series, stream);
  CHECK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph, 0));
  CHECK(cudaGraphDestroy(graph));
  return executable;
}

std::string describe(const Series& series) {
  double event_ns = 0;
  for (const auto& [start, end] : series.intervals) {
    float milliseconds = 0;
    CHECK(cudaEventElapsedTime(&milliseconds, start, end));
    event_ns += milliseconds * 1e6;
  }
  char text[512];
  std::snprintf(text, sizeof(text),
                R"({"name": "%s", "count": %d, "duration_ns": %llu, "event_total_ns": %.0f, )"
                R"("grid": [%u, 1, 1], "block": [%u, 1, 1], "on_named_stream": %s})",
                series.name, series.count, static_cast<unsigned long long>(series.duration_ns),
                event_ns, series.blocks, series.threads, series.on_named_stream ? "true" : "false");
  return text;
}

// Returns the JSON members that describe what it did.
std::string run_transfers(cudaStream_t stream) {
  void* first = nullptr;
  void* second = nullptr;
  void* pinned = nullptr;
  std::vector<char> pageable(kPageableBytes);
  CHECK(cudaMalloc(&first, kDeviceBytes));
  CHECK(cudaMalloc(&second, kDeviceBytes));
  CHECK(cudaMallocHost(&pinned, kPinnedBytes));

  CHECK(cudaMemset(first, 1, kDeviceBytes));
  CHECK(cudaMemcpy(first, pageable.data(), kPageableBytes, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpy(pageable.data(), first, kPageableBytes, cudaMemcpyDeviceToHost));
  CHECK(cudaMemsetAsync(second, 0, kDeviceBytes, stream));
  CHECK(cudaMemcpyAsync(pinned, first, kPinnedBytes, cudaMemcpyDeviceToHost, stream));
  CHECK(cudaMemcpyAsync(second, pinned, kPinnedBytes, cudaMemcpyHostToDevice, stream));
  CHECK(cudaMemcpyAsync(first, second, kDeviceBytes, cudaMemcpyDeviceToDevice, stream));
  CHECK(cudaStreamSynchronize(stream));

  CHECK(cudaFreeHost(pinned));
  CHECK(cudaFree(second));
  CHECK(cudaFree(first));

  const auto copy = [](const std::string& source, const std::string& destination, size_t bytes) {
    return R"({"source": ")" + source + R"(", "destination": ")" + destination + R"(", "bytes": )" +
           std::to_string(bytes) + "}";
  };
  const auto allocation = [](const std::string& kind, size_t bytes) {
    return R"({"kind": ")" + kind + R"(", "bytes": )" + std::to_string(bytes) + "}";
  };
  const std::string fill = R"({"bytes": )" + std::to_string(kDeviceBytes) + "}";
  return R"("copies": [)" + copy("pageable", "device", kPageableBytes) + ", " +
         copy("device", "pageable", kPageableBytes) + ", " +
         copy("device", "pinned", kPinnedBytes) + ", " + copy("pinned", "device", kPinnedBytes) +
         ", " + copy("device", "device", kDeviceBytes) + R"(], "memsets": [)" + fill + ", " + fill +
         R"(], "allocations": [)" + allocation("device", kDeviceBytes) + ", " +
         allocation("device", kDeviceBytes) + ", " + allocation("pinned", kPinnedBytes) + "]";
}

}  // namespace

int main() {
  // Each stream starts with its longest kernels, so that the host gets ahead of the GPU and its
  // own delays stay out of the intervals between events.
  std::vector<Series> all = {
      {"spin_10ms", spin_10ms, 3, 10'000'000, 1, 32, true, {}},
      {"spin_100us", spin_100us, 50, 100'000, 4, 128, true, {}},
      {"spin_1ms", spin_1ms, 20, 1'000'000, 2, 64, false, {}},
      {"timed::spin_template<float, 4>",
       timed::spin_template<float, 4>,
       5,
       200'000,
       8,
       256,
       false,
       {}},
      {"spin_in_graph", spin_in_graph, kGraphNodes * kGraphLaunches, 500'000, 1, 32, false, {}}};
  Series& in_graph = all.back();

  cudaStream_t named = nullptr;
  cudaStream_t unnamed = nullptr;
  CHECK(cudaStreamCreateWithFlags(&named, cudaStreamNonBlocking));
  CHECK(cudaStreamCreateWithFlags(&unnamed, cudaStreamNonBlocking));
  nvtxNameCudaStreamA(named, kStreamName);
  for (const Series& series : all) {
    cudaFuncAttributes attributes;  // Asking loads the kernel, which would delay its first launch.
    CHECK(cudaFuncGetAttributes(&attributes, series.kernel));
  }
  cudaGraphExec_t graph = capture_graph(in_graph, unnamed);

  nvtxRangePushA("kernels");
  for (Series& series : all) {
    if (&series == &in_graph) continue;
    cudaStream_t stream = series.on_named_stream ? named : unnamed;
    for (int i = 0; i < series.count; ++i) {
      run_between_events(series, stream, [&] { launch(series, stream); });
    }
  }
  nvtxRangePop();

  nvtxRangePushA("graph");
  for (int i = 0; i < kGraphLaunches; ++i) {
    run_between_events(in_graph, unnamed, [&] { CHECK(cudaGraphLaunch(graph, unnamed)); });
  }
  nvtxRangePop();

  cudaEvent_t graph_done = in_graph.intervals.back().second;
  CHECK(cudaStreamWaitEvent(named, graph_done, 0));
  CHECK(cudaEventSynchronize(graph_done));
  CHECK(cudaDeviceSynchronize());

  nvtxRangePushA("transfers");
  const std::string transfers = run_transfers(named);
  nvtxRangePop();

  std::string kernels;
  for (const Series& series : all) kernels += (kernels.empty() ? "" : ", ") + describe(series);
  std::printf(R"({"kernels": [%s], %s, "graph": {"launches": %d, "nodes": %d}, )"
              R"("synchronizations": {"event": 1, "stream": 1, "device": 1, "stream_wait": 1}, )"
              R"("stream_name": "%s", "ranges": ["kernels", "graph", "transfers"]})"
              "\n",
              kernels.c_str(), transfers.c_str(), kGraphLaunches, kGraphNodes, kStreamName);
}

// The sections on where a GPU's time went, and the filters.

#include "tests/unit/server/scene.h"

namespace kernwire::server {
namespace {

using Timeline = Scene;

constexpr int64_t kMs = 1'000'000;
constexpr const char* kShares =
    "span_ns idle_ns compute_ns communication_ns overlap_ns copies_ns excluded_ns";

TEST_F(Timeline, UtilizationCountsEachUnionOnce) {
  kernel("gemm", {0, 100});
  kernel("inside", {10, 20});
  kernel("NCCLKernel_AllReduce", {80, 150});
  kernel("void vllm::cross_device_reduce_1stage<half>(int)", {140, 160});
  copy("cudaMemcpy", "pinned", {150, 200});
  kernel("empty", {300, 300});
  kernel("unfinished", {400, kUnfinished});
  EXPECT_THAT(section("utilization", kShares), ElementsAre("300|100|100|80|20|40|0"));
}

TEST_F(Timeline, APauseIsNotIdle) {
  window({0, 30});
  window({1000, 1100});
  kernel("k", {10, 20}, {0, 5});
  kernel("k", {1050, 1060}, {1040, 1045});
  EXPECT_THAT(section("utilization", kShares), ElementsAre("1050|60|20|0|0|0|970"));
  EXPECT_THAT(section("idle", "total_ns cause"), ElementsAre("55|host_late", "5|latency"));
  EXPECT_THAT(section("stream_idle", "total_ns cause"), ElementsAre("45|host_late", "5|latency"));
}

TEST_F(Timeline, IdleTimeHasACauseAndAPlace) {
  range("step #1", {0, 100 * kMs});
  kernel("k", {1000, kMs}, {0, 500});
  range("load", {kMs, 20 * kMs});
  call("cudaMalloc", {5 * kMs, 15 * kMs});
  kernel("k", {21 * kMs, 30 * kMs}, {21 * kMs - 10, 21 * kMs});
  call("cudaStreamSynchronize", {22 * kMs, 30 * kMs + 10});
  kernel("k", {32 * kMs, 40 * kMs}, {32 * kMs - 10, 32 * kMs});
  kernel("k", {40 * kMs + 2000, 41 * kMs}, {33 * kMs, 33 * kMs + 10});
  wait_for_event(34 * kMs);
  kernel("k", {44 * kMs, 45 * kMs}, {35 * kMs, 35 * kMs + 10});
  kernel("no launch", {46 * kMs, 47 * kMs});
  EXPECT_THAT(section("idle", "total_ns cause call range"),
              ElementsAre("20000000|host_late|cudaMalloc|load", "3000000|stream_wait|NULL|step",
                          "2000000|sync|cudaStreamSynchronize|step", "1000000|unknown|NULL|NULL",
                          "2000|latency|NULL|step"));
}

TEST_F(Timeline, AGapIsNotBlamedOnWhatMerelyRanInIt) {
  kernel("k", {0, kMs}, {0, 10});
  range("load", {0, 9 * kMs});
  range("brief", {5 * kMs, 6 * kMs});
  call("cudaMalloc", {5 * kMs, 6 * kMs});
  kernel("k", {10 * kMs, 11 * kMs}, {10 * kMs - 10, 10 * kMs});
  kernel("k", {12 * kMs, 13 * kMs}, {10 * kMs, 10 * kMs + 10});
  EXPECT_THAT(section("idle", "cause call range"),
              ElementsAre("host_late|NULL|load", "queued|NULL|NULL"));
}

TEST_F(Timeline, AShortSyncDoesNotExplainALongGap) {
  kernel("k", {0, kMs}, {0, 10});
  call("cudaDeviceSynchronize", {10, kMs + 10});
  kernel("k", {50 * kMs, 51 * kMs}, {50 * kMs - 10, 50 * kMs});
  EXPECT_THAT(section("idle", "cause"), ElementsAre("host_late"));
}

TEST_F(Timeline, AStreamWaitsWhileItsGpuIsBusy) {
  kernel("k", {10, 20}, {0, 1});
  wait_for_event(4);
  kernel("k", {100, 110}, {5, 6});
  lane_.stream = 8;
  kernel("other", {20, 100}, {2, 3});
  EXPECT_THAT(section("idle", "cause"), ElementsAre());
  EXPECT_THAT(section("stream_idle", "stream cause total_ns"), ElementsAre("7|stream_wait|80"));
}

TEST_F(Timeline, LaunchesHaveADelayAndAQueue) {
  kernel("k", {15, 100}, {0, 10});
  kernel("k", {100, 200}, {20, 30});
  kernel("k", {200, 201}, {40, 70});
  kernel("k", {305, 400}, {300, 310});
  EXPECT_THAT(section("launches",
                      "count call_total_ns call_median_ns delay_median_ns delay_max_ns depth_mean "
                      "depth_max shorter_than_call"),
              ElementsAre("4|60|10|38|130|0.800|2|1"));
}

TEST_F(Timeline, MemoryHasAPeakAndLeavesOutOlderAllocations) {
  allocation("free", 0, 0x9000, 999);
  allocation("allocate", 10, 0x1000, 100);
  allocation("allocate", 20, 0x2000, 50);
  allocation("free", 30, 0x2000, kNull);
  allocation("allocate", 30, 0x2000, 50);
  allocation("free", 50, 0x2000, 50);
  EXPECT_THAT(section("memory",
                      "peak_bytes peak_time_ns live_at_exit_bytes live_at_exit allocations frees "
                      "churn"),
              ElementsAre("150|20|100|1|3|2|1.330"));
}

class Filters : public Scene {
 protected:
  Filters() {
    become_rank(0);
    range("forward #0", {0, 10});
    kernel("gemm", {100, 200}, {1, 2});
    copy("cudaMemcpyAsync", "pinned", {200, 210}, {3, 4});
    kernel("relu", {210, 300}, {11, 12});
    range("forward #1", {20, 30});
    kernel("gemm", {350, 400}, {21, 22});
    become_rank(1);
    kernel("it's", {100, 101}, {1, 2});
  }

  Rows kernels(const std::string& filter) { return section("kernels", "name count", filter); }
};

TEST_F(Filters, EachNarrowsTheTables) {
  EXPECT_THAT(kernels("from_ns: 210 until_ns: 350"), ElementsAre("relu|1"));
  EXPECT_THAT(kernels("range: 'forward'"), ElementsAre("gemm|2"));
  EXPECT_THAT(kernels("range: 'forward #1'"), ElementsAre("gemm|1"));
  EXPECT_THAT(kernels("ranks { first: 1 last: 9 }"), ElementsAre("it's|1"));
  EXPECT_THAT(kernels("devices: 1"), ElementsAre("it's|1"));
  EXPECT_THAT(kernels(R"(kernel: "^re|'s")"), ElementsAre("relu|1", "it's|1"));
  EXPECT_THAT(section("api_calls", "name count", "kernel: 'gemm'"),
              ElementsAre("cudaLaunchKernel|2"));
  EXPECT_THAT(section("transfers", "count", "range: 'forward #1'"), ElementsAre());
}

TEST_F(Filters, WorkThatIsLeftOutIsNotIdleTime) {
  EXPECT_THAT(section("utilization", kShares, "range: 'forward'"),
              ElementsAre("300|50|150|0|0|10|90"));
}

TEST_F(Filters, OneThatMatchesNothingSaysWhatThereIs) {
  EXPECT_ERROR(kernels("range: 'foward'"), kInvalid, "'foward'. The nearest are: forward.");
  EXPECT_ERROR(kernels("range: 'a\\n-- uses: b'"), kInvalid, "no range is named");
  EXPECT_ERROR(kernels("kernel: 'gem_m'"), kInvalid, "The nearest are: gemm, ");
  EXPECT_ERROR(kernels("kernel: 'gemm('"), kInvalid, "not a regular expression");
  EXPECT_ERROR(kernels("step: 'stride'"), kInvalid, "no range or kernel is named 'stride'");
  EXPECT_ERROR(kernels("ranks { first: 5 last: 5 }"), kInvalid, "from 0 to 1");
  EXPECT_ERROR(kernels("devices: 3"), kInvalid, "It used 0, 1.");
  EXPECT_ERROR(kernels("from_ns: 5 until_ns: 5"), kInvalid, "window is empty");
}

}  // namespace
}  // namespace kernwire::server

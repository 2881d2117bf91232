// Ranges that cross, kernels that overlap and copies that are reported twice.

#include <random>

#include "tests/unit/server/scene.h"

namespace kernwire::server {
namespace {

class Overlaps : public Scene {
 protected:
  void graph_copy(int64_t launch, Interval time) {
    builder_.add_memcpy({{kOrigin + time.start, time.end - time.start}, lane_, launch, 5, 6},
                        {named("DtoD"), 1000});
  }
};

TEST_F(Overlaps, AKernelCountsForWhatItAddsToItsStream) {
  for (const int64_t at : {0, 200}) {
    range("step", {at, at + 200});
    kernel("gemm", {at + 10, at + 110}, {at, at + 1});
    kernel("norm", {at + 12, at + 111}, {at + 2, at + 3});
  }
  lane_.stream = 8;
  kernel("beside", {10, 60});
  EXPECT_THAT(section("kernels", "name total_ns max_ns overlapped_ns"),
              ElementsAre("gemm|200|100|0", "beside|50|50|0", "norm|2|1|196"));
  EXPECT_THAT(section("kernels", "total_ns", "kernel: 'norm'"), ElementsAre("2"));
  EXPECT_THAT(section("ranges", "gpu_ns"), ElementsAre("202"));
  EXPECT_THAT(section("steps", "gpu_ns"), ElementsAre("151", "101"));
  EXPECT_THAT(query("SELECT sum(duration_ns), sum(counted_ns) FROM counted_work").rows,
              ElementsAre("448|252"));
  EXPECT_THAT(section("cuda_gpu_kern_sum", "Name"), ElementsAre("gemm", "norm", "beside"));
}

TEST_F(Overlaps, ACollectiveBeginsWhenTheKernelBeforeItEnds) {
  for (const int64_t rank : {0, 1}) {
    become_rank(rank);
    for (const int64_t at : {0, 1000, 2000}) {
      kernel("gemm", {at, at + 100 + 300 * rank});
      kernel("ncclDevKernel_AllReduce", {at + 5, at + 450});
    }
  }
  EXPECT_THAT(section("collectives", "total_ns waited_ns"), ElementsAre("1200|900"));
}

TEST_F(Overlaps, TwinsInOneGraphShareTheirTime) {
  for (const char* name : {"left", "right"}) {
    builder_.add_kernel({{kOrigin, 100}, lane_, 1}, *named(name), {});
  }
  EXPECT_THAT(section("kernels", "total_ns"), ElementsAre("50", "50"));
}

TEST_F(Overlaps, AGraphsCopyThatIsReportedTwiceCountsOnce) {
  range("step", {0, 1000});
  for (const int64_t at : {0, 1, 2}) call("cudaGraphLaunch", {at, at + 1});
  graph_copy(1, {100, 110});
  graph_copy(1, {100, 110});
  graph_copy(2, {200, 210});
  graph_copy(2, {212, 215});
  graph_copy(3, {300, 310});
  EXPECT_THAT(section("transfers", "count bytes total_ns repeats"), ElementsAre("3|3000|33|2"));
  EXPECT_THAT(section("ranges", "gpu_operations gpu_ns"), ElementsAre("3|33"));
  EXPECT_THAT(section("steps", "gpu_ns"), ElementsAre("33"));
}

TEST_F(Overlaps, ACopyInAGraphsLoopCountsEachTime) {
  for (const int64_t at : {0, 100}) {
    graph_copy(1, {at, at + 10});
    builder_.add_kernel({{kOrigin + at + 20, 5}, lane_, 1, 5, 7}, *named("go_on"), {});
  }
  EXPECT_THAT(section("transfers", "count bytes repeats"), ElementsAre("2|2000|0"));
}

TEST_F(Overlaps, ARangeThatOutlastsItsParentAdoptsNoMoreOfThem) {
  for (const int64_t at : {0, 100, 200}) {
    range("step", {at, at + 100});
    range("batch", {at + 30, at + 120});
    kernel("forward", {at + 42, at + 72}, {at + 40, at + 41});
    range("update", {at + 105, at + 115});
    kernel("adam", {at + 108, at + 118}, {at + 106, at + 107});
  }
  EXPECT_THAT(section("ranges", "path count total_ns gpu_ns own_gpu_ns"),
              ElementsAre("step|3|300|120|0", "step / batch|3|270|120|90",
                          "step / batch / update|3|30|30|30"));
}

TEST_F(Overlaps, ConcurrentStartEndRangesCountALaunchOnce) {
  for (const int64_t at : {0, 10, 20}) range("request", {at, at + 100}, "nvtx", kNull);
  kernel("k", {60, 70}, {50, 51});
  EXPECT_THAT(section("ranges", "count total_ns gpu_ns own_gpu_ns"), ElementsAre("3|300|10|10"));
}

TEST_F(Overlaps, NothingAddsUpToMoreThanThereWas) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto interval = [&random](int64_t longest) {
    const auto start = static_cast<int64_t>(random() % 10'000);
    return Interval{start, start + 1 + static_cast<int64_t>(random() % longest)};
  };
  range("all", {0, 20'000});
  for (int i = 0; i < 300; ++i) {
    range(std::string(1, "abc"[i % 3]), interval(300), "nvtx", i % 5 == 0 ? kNull : 0);
    kernel("k", interval(100), interval(1));
  }
  const std::string busy = section("utilization", "compute_ns").at(0);
  EXPECT_THAT(section("kernels", "total_ns"), ElementsAre(busy));
  const auto sum = [&](const char* column) {
    int64_t total = 0;
    for (const std::string& cell : section("ranges", column)) total += std::stoll(cell);
    return total;
  };
  EXPECT_EQ(sum("own_gpu_ns"), std::stoll(busy));
  EXPECT_EQ(sum("count"), 301);
  for (const char* column : {"share", "gpu_share"}) {
    for (const std::string& cell : section("ranges", column)) EXPECT_LE(std::stod(cell), 1);
  }
}

}  // namespace
}  // namespace kernwire::server

// Each section of server/analysis: some records, and the rows that they must give.

#include "server/analysis/reports.h"

#include <fmt/format.h>

#include "tests/unit/server/store_fixture.h"

namespace kernwire::server {
namespace {

constexpr ThreadKey kThread = {1, 42};

v1::ReportRequest request_for(const std::vector<std::string>& sections, uint32_t limit = 0) {
  v1::ReportRequest request;
  request.mutable_sections()->Add(sections.begin(), sections.end());
  request.set_limit(limit);
  return request;
}

std::string window(int process, int64_t start, std::optional<int64_t> end) {
  return fmt::format("windows {{ process: {} start_ns: {} {} }}", process, kOrigin + start,
                     end ? fmt::format("end_ns: {}", kOrigin + *end) : "");
}

class Reports : public StoreFixture {
 protected:
  void add_kernel(const std::string& name, const GpuWork& where) {
    builder_.add_kernel(where, Name(name), {});
  }

  // Of what was built, and of these facts.
  Result report(const std::string& section, const std::string& facts = "", uint32_t limit = 0) {
    add({builder_.take(), with_end(batch_from(facts))});
    return run(report_statements(request_for({section}, limit)));
  }

  BatchBuilder builder_;
};

TEST_F(Reports, Kernels) {
  for (const int64_t duration : {10, 20, 60})
    add_kernel("_Z5saxpyifPfS_", work(duration, duration));
  add_kernel("_Z5saxpyifPfS_", work(0, kUnfinished));
  add_kernel("triton_fused", work(200, 210));
  add_kernel("untimed", work(0, kNull));
  const Result result = report("kernels");
  EXPECT_THAT(result.columns,
              ElementsAre("share", "total_ns", "count", "mean_ns", "median_ns", "min_ns", "max_ns",
                          "stddev_ns", "label", "short_name", "name", "overlapped_ns"));
  EXPECT_THAT(
      result.rows,
      ElementsAre("0.700|210|1|210|210|210|210|0|triton_fused|triton_fused|triton_fused|0",
                  "0.300|90|4|30|20|10|60|26|saxpy|saxpy|saxpy(int, float, float*, float*)|0",
                  "NULL|NULL|1|NULL|NULL|NULL|NULL|NULL|untimed|untimed|untimed|0"));
}

TEST_F(Reports, KernelLabelsTellRowsApart) {
  add_kernel("void at::native::fill<4, at::Half>(int, at::Array<char*, 1>)", work(0, 3));
  add_kernel("void at::native::(anonymous namespace)::fill<4, float>(int)", work(3, 2));
  add_kernel("void cutlass::Kernel2<cutlass_80_gemm>(cutlass_80_gemm::Params)", work(5, 1));
  EXPECT_THAT(report("kernels").rows,
              ElementsAre(HasSubstr("|fill<4, Half>|fill|"), HasSubstr("|fill<4, float>|fill|"),
                          HasSubstr("|Kernel2<cutlass_80_gemm>|Kernel2|")));
}

TEST_F(Reports, ALimitLeavesSharesOfTheWhole) {
  add_kernel("a", work(0, 75));
  add_kernel("b", work(75, 25));
  EXPECT_THAT(report("kernels", "", 1).rows, ElementsAre("0.750|75|1|75|75|75|75|0|a|a|a|0"));
}

TEST_F(Reports, BusyCountsOverlapsOnceAndPausesNotAtAll) {
  add_kernel("long", work(0, 100));
  add_kernel("inside", work(10, 20, {2, 0, 1, 8}));
  builder_.add_memcpy(work(90, 30), {});
  builder_.add_memset(work(1000, 30), 4);
  add_kernel("elsewhere", work(0, 40, {1, 1, 1, 7}));
  EXPECT_THAT(report("busy",
                     "processes { process: 1 } processes { process: 2 } "
                     "devices { device: 0 name: 'H100' }" +
                         window(1, 0, std::nullopt) + window(1, 0, 200) + window(2, 100, 300) +
                         window(1, 1000, 1100))
                  .rows,
              ElementsAre("node1|0|H100|150|400|0.375", "node1|1|NULL|40|400|0.100"));
}

TEST_F(Reports, BusyEndsAnOpenWindowAtTheLastWork) {
  add_kernel("k", work(150, 50));
  EXPECT_THAT(report("busy", "processes { process: 1 }" + window(1, 0, std::nullopt)).rows,
              ElementsAre("node1|0|NULL|50|200|0.250"));
}

TEST_F(Reports, BusyHasNoShareWhereAKernelNeverFinished) {
  add_kernel("k", work(0, 50));
  add_kernel("stuck", work(100, kUnfinished));
  EXPECT_THAT(report("busy", "processes { process: 1 }" + window(1, 0, 200)).rows,
              ElementsAre("node1|0|NULL|50|200|NULL"));
}

TEST_F(Reports, BusyHasNoShareWhereNoWindowIsKnown) {
  add_kernel("k", work(150, 50));
  EXPECT_THAT(report("busy").rows, ElementsAre("node1|0|NULL|50|NULL|NULL"));
}

TEST_F(Reports, Transfers) {
  const Name up("HtoD"), pinned("pinned"), pageable("pageable"), device("device");
  builder_.add_memcpy(work(0, 30), {&up, 1000, &pageable, &device});
  builder_.add_memcpy(work(0, 30), {&up, 3000, &pageable, &device});
  builder_.add_memcpy(work(0, 30), {&up, 500, &pinned, &device});
  builder_.add_memset(work(0, 10), 64);
  EXPECT_THAT(report("transfers").rows,
              ElementsAre("0.600|60|2|30|30|30|30|0|4000|66666666667|HtoD|pageable|device|0",
                          "0.300|30|1|30|30|30|30|0|500|16666666667|HtoD|pinned|device|0",
                          "0.100|10|1|10|10|10|10|0|64|6400000000|memset|NULL|NULL|0"));
}

TEST_F(Reports, TransfersCountAGraphNodeThatIsReportedTwice) {
  for (const int64_t launch : {1, 1, 2}) {
    builder_.add_memcpy({{kOrigin, 10}, {1, 0, 1, 7}, launch, 5, 6}, {nullptr, 10});
  }
  EXPECT_THAT(report("transfers").rows, ElementsAre(testing::EndsWith("|NULL|1")));
}

TEST_F(Reports, ApiCalls) {
  const Name launch("cudaLaunchKernel"), sync("cudaDeviceSynchronize");
  builder_.add_api_call({kOrigin, 4}, kThread, &launch, 1, 0);
  builder_.add_api_call({kOrigin, 6}, {2, 43}, &launch, 1, 0);
  builder_.add_api_call({kOrigin, 90}, kThread, &sync, 2, 0);
  EXPECT_THAT(report("api_calls").rows,
              ElementsAre("0.900|90|1|90|90|90|90|0|90|cudaDeviceSynchronize",
                          "0.100|10|2|5|5|4|6|1|6|cudaLaunchKernel"));
}

TEST_F(Reports, Unfinished) {
  const Name step("step"), sync("cuCtxSynchronize"), up("HtoD");
  builder_.add_range({kOrigin + 1, kUnfinished}, kThread, &step, nullptr, nullptr, 0);
  builder_.add_api_call({kOrigin + 9, kUnfinished}, kThread, &sync, 3, kNull);
  add_kernel("void ns::spin<1>()", work(5, kUnfinished));
  add_kernel("done", work(2, 1));
  add_kernel("untimed", work(2, kNull));
  builder_.add_memset({{kNull, kUnfinished}, {1, 0, 1, 7}, 12}, 4);
  builder_.add_memcpy({{kNull, kUnfinished}, {1, 0, 1, 7}, 11}, {&up});
  EXPECT_THAT(report("unfinished").rows,
              ElementsAre("1|range|42|NULL|1|step", "1|call|42|NULL|9|cuCtxSynchronize",
                          "1|kernel|NULL|7|5|spin", "1|copy|NULL|7|NULL|HtoD",
                          "1|memset|NULL|7|NULL|NULL"));
}

TEST_F(Reports, Overview) {
  add_kernel("k", work(0, 1));
  add_kernel("k", work(5, 1));
  EXPECT_THAT(report("overview",
                     "processes { process: 1 } processes { process: 1 exit_code: 0 } "
                     "losses { process: 1 cause: 'buffer_full' records: 5 } "
                     "losses { process: 1 cause: 'buffer_full' records: 8 } "
                     "losses { cause: 'spool_full' records: 2 }")
                  .rows,
              ElementsAre("session1|train|finished|./app|1000000000|0|1|2|0|10|false|false|true"));
}

TEST_F(Reports, Processes) {
  add_kernel("k", work(0, 1, {2, 0, 1, 7}));
  builder_.add_api_call({kOrigin, 4}, {2, 43}, nullptr, 1, 0);
  builder_.add_range({kOrigin, 4}, kThread, nullptr, nullptr, nullptr, 0);
  EXPECT_THAT(
      report("processes",
             "processes { process: 1 pid: 10 command: 'torchrun' } "
             "processes { process: 2 pid: 11 rank: 0 command: 'python' } "
             "processes { process: 2 pid: 11 rank: 0 command: 'python' exit_code: 3 }")
          .rows,
      ElementsAre("1|node1|10|NULL|NULL|0|0|0|1|torchrun", "2|node1|11|0|3|1|0|1|0|python"));
}

TEST_F(Reports, Devices) {
  add({batch_from("devices { device: 0 name: 'A100' }")}, kSession, "node2");
  const std::string device =
      "devices { device: 0 name: 'H100' compute_capability: '9.0' sm_count: 132 "
      "memory_bytes: 85899345920 uuid: 'GPU-1' }";
  EXPECT_THAT(
      report("devices", device + device).rows,
      ElementsAre("node1|0|H100|9.0|132|85899345920|GPU-1", "node2|0|A100|NULL|NULL|NULL|NULL"));
}

TEST_F(Reports, NotesComeGravestFirstAndAreNeverCutOff) {
  EXPECT_THAT(report("notes",
                     "notes { severity: 'info' code: 'a' message: 'fine' } "
                     "notes { process: 1 severity: 'warning' code: 'b' message: 'old' } "
                     "notes { process: 1 severity: 'warning' code: 'b' message: 'new' } "
                     "notes { process: 2 severity: 'error' code: 'c' message: 'bad' }",
                     1)
                  .rows,
              ElementsAre("error|c|2|bad", "warning|b|1|new", "info|a|NULL|fine"));
}

TEST_F(Reports, TheDefaultReportOfAnEmptySessionIsItsOverview) {
  add({with_end({}, 127)});
  EXPECT_THAT(run(report_statements({})).rows,
              ElementsAre("session1|train|failed|./app|1000000000|127|0|0|0|0|false|false|true"));
}

TEST_F(Reports, WhatIsLeftOutOfTheDefaultReportIsNotWorkedOut) {
  add({with_end(kernel_batch("gemm", 3))});
  v1::ReportRequest request;
  request.set_for_people(true);
  std::vector<internal::Statement> statements = report_statements(request);
  // Each of these sections, and all that stands under its condition, now fails if it is run.
  for (const char* unseen : {"counters", "ranges"}) {
    const std::string condition =
        std::ranges::find(statements, unseen, &internal::Statement::name)->only_if();
    for (internal::Statement& statement : statements) {
      if (statement.only_if() == condition) statement.set_sql("SELECT error('worked out')");
    }
  }
  const std::vector<std::string> columns = run(statements).columns;
  EXPECT_EQ(std::ranges::count(columns, "saving_ns"), 1);
  EXPECT_EQ(std::ranges::count(columns, "wall_ns"), 0);
}

TEST_F(Reports, AMisspeltSectionGetsASuggestion) {
  EXPECT_ERROR(report_statements(request_for({"kernles"})), kInvalid, "Did you mean 'kernels'?");
  EXPECT_ERROR(report_statements(request_for({"api"})), kInvalid, "api_calls");
}

}  // namespace
}  // namespace kernwire::server

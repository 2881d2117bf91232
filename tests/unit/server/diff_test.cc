// The comparison of two sessions: their records, and the rows that they must give.

#include "server/analysis/diff/diff.h"
#include "common/schema/notes.h"

#include <fmt/format.h>

#include <map>

#include "common/text/text.h"
#include "tests/unit/server/store_fixture.h"

namespace kernwire::server {
namespace {

using Calls = std::vector<std::pair<std::string, int64_t>>;

constexpr ThreadKey kThread = {1, 42};

class Recording {
 public:
  // Each call is launched in a range named after its kernel, and all in one named `step`.
  Recording& step(const Calls& calls, int64_t idle = 0, const std::string& label = "step") {
    const int64_t start = now_;
    const Name marker(label);
    for (const auto& [kernel, duration] : calls) {
      const Name name("run " + kernel);
      builder_.add_range({kOrigin + now_, 10}, kThread, &name, nullptr, &nvtx_, 1);
      call(kernel, duration);
    }
    now_ += idle;
    builder_.add_range({kOrigin + start, now_ - start}, kThread, &marker, nullptr, &nvtx_, 0);
    return *this;
  }
  Recording& steps(int count, const Calls& calls, int64_t idle = 0) {
    for (int i = 0; i < count; ++i) step(calls, idle);
    return *this;
  }
  Recording& call(const std::string& kernel, int64_t duration, int count = 1) {
    for (int i = 0; i < count; ++i, now_ += duration) {
      GpuWork where = work(now_, duration);
      where.correlation = ++correlation_;
      builder_.add_api_call({kOrigin + now_, 5}, kThread, &launch_, correlation_, 0);
      builder_.add_kernel(where, Name(kernel), {});
    }
    return *this;
  }
  Recording& launch_without_kernel(int64_t result) {
    builder_.add_api_call({kOrigin + now_, 5}, kThread, &launch_, ++correlation_, result);
    return *this;
  }
  std::vector<v1::Batch> batches() {
    return {builder_.take(), with_end(batch_from(facts), status)};
  }

  std::string facts;
  int status = 0;

 private:
  const Name nvtx_{"nvtx"}, launch_{"cuLaunchKernel"};
  BatchBuilder builder_;
  int64_t now_ = 0, correlation_ = 0;
};

class Diff : public StoreFixture {
 protected:
  void compare(std::optional<double> fail_over = 0.05) {
    if (!std::exchange(is_stored_, true)) {
      add(base_.batches(), "base0000");
      add(new_.batches(), "new00000");
    }
    tables_.clear();
    Result* table = nullptr;
    QueryRunner(*store_, live_, limits_)
        .run(
            {"base0000", "new00000"}, diff_statements("base0000", "new00000", fail_over),
            [] { return false; },
            [&](const v1::TablePart& part) {
              if (!part.name().empty()) table = &tables_[part.name()];
              table->add(part);
            });
  }

  Rows select(const std::string& name, const std::string& columns) const {
    const Result& table = tables_.at(name);
    Rows rows;
    for (const std::string& row : table.rows) {
      const std::vector<std::string> cells = split(row, '|');
      std::vector<std::string> chosen;
      for (const std::string& column : split(columns, ' ')) {
        chosen.push_back(
            cells.at(std::ranges::find(table.columns, column) - table.columns.begin()));
      }
      rows.push_back(fmt::to_string(fmt::join(chosen, "|")));
    }
    return rows;
  }

  std::string outcome() const { return select("verdict", "verdict gate reason").at(0); }

  Recording base_, new_;
  bool is_stored_ = false;
  std::map<std::string, Result> tables_;
};

TEST_F(Diff, RunsOfDifferentLengthCompareByStep) {
  base_.steps(10, {{"gemm", 1000}, {"norm", 200}, {"old", 50}, {"copy", 100}, {"same", 400}});
  new_.steps(
      25,
      {{"gemm", 1200}, {"norm", 100}, {"fused", 60}, {"copy", 100}, {"copy", 100}, {"same", 400}});
  compare();
  EXPECT_THAT(select("kernels",
                     "name verdict change per base_calls new_calls base_call_ns new_call_ns "
                     "base_step_ns new_step_ns"),
              ElementsAre("gemm|slower|0.200|step|10|25|1000|1200|1000|1200",
                          "copy|slower|1.000|step|10|50|100|100|100|200",
                          "norm|faster|-0.500|step|10|25|200|100|200|100",
                          "fused|added|NULL|step|0|25|NULL|60|0|60",
                          "old|removed|NULL|step|10|0|50|NULL|50|0",
                          "same|unchanged|0.000|step|10|25|400|400|400|400"));
  EXPECT_THAT(tables_.at("totals").rows,
              ElementsAre("step time|slower|0.120|0.020|step|1750|1960",
                          "compute time|slower|0.120|0.020|step|1750|1960"));
  EXPECT_THAT(
      select("ranges", "name measure verdict base_step_ns new_step_ns"),
      testing::IsSupersetOf({"run gemm|gpu|slower|1000|1200", "run gemm|host|unchanged|10|10",
                             "run old|host|removed|10|0", "step|gpu|slower|1750|1960"}));
  EXPECT_EQ(outcome(), "slower|regression|step time is 12.0% slower per step.");
}

TEST_F(Diff, TheGateHasItsLimit) {
  base_.steps(10, {{"gemm", 1000}, {"rest", 9000}, {"minor", 10}});
  new_.steps(10, {{"gemm", 1100}, {"rest", 9000}, {"minor", 30}});
  compare(0.05);
  EXPECT_EQ(outcome(), "slower|regression|kernel gemm is 10.0% slower per step.");
  compare(0.15);
  EXPECT_EQ(outcome(), "slower|pass|kernel gemm is 10.0% slower per step.");
  compare(std::nullopt);
  EXPECT_EQ(outcome(), "slower|NULL|kernel gemm is 10.0% slower per step.");
  EXPECT_ERROR(compare(-1), kInvalid, "0 or more");
}

TEST_F(Diff, WarmUpAndSetUpDoNotCount) {
  base_.call("init", 50000).step({{"gemm", 9000}}).steps(9, {{"gemm", 1000}});
  new_.call("init", 50000).step({{"gemm", 30000}}).steps(40, {{"gemm", 1000}});
  compare();
  EXPECT_EQ(outcome(), "unchanged|pass|no total and no major kernel changed beyond noise.");
}

TEST_F(Diff, WarmUpIsNoNoiseInAShortRun) {
  for (Recording* run : {&base_, &new_}) run->step({{"gemm", 9000}}).steps(3, {{"gemm", 1000}});
  compare();
  EXPECT_THAT(select("totals", "name noise new_ns"), Contains("step time|0.020|1000"));
  EXPECT_THAT(outcome(), HasSubstr("unchanged|pass|"));
}

TEST_F(Diff, ASlowerHostIsARegression) {
  base_.steps(10, {{"gemm", 1000}});
  new_.steps(10, {{"gemm", 1000}}, 300);
  compare();
  EXPECT_THAT(select("totals", "name verdict"),
              ElementsAre("step time|slower", "compute time|unchanged"));
  EXPECT_EQ(outcome(), "slower|regression|step time is 30.0% slower per step.");
}

TEST_F(Diff, AKernelThatTookOverOthersWorkIsNoRegression) {
  base_.steps(10, {{"gemm", 1000}, {"bias", 500}});
  new_.steps(10, {{"gemm", 1200}});
  compare();
  EXPECT_EQ(outcome(), "faster|pass|step time is 20.0% faster per step.");
}

TEST_F(Diff, AMajorKernelThatIsGoneIsNoPass) {
  base_.steps(10, {{"gemm", 19000}, {"bias", 1000}});
  new_.steps(10, {{"bias", 1000}, {"tiny", 5}});
  compare();
  EXPECT_THAT(outcome(), HasSubstr("inconclusive|inconclusive|Kernel gemm had 95% of the base's"));
  compare(std::nullopt);
  EXPECT_THAT(select("notes", "severity code"), ElementsAre("warning|kernel_gone"));
}

TEST_F(Diff, AnOldKernelThatGrowsALittleIsNothingInAMajorOnesPlace) {
  base_.steps(10, {{"gemm", 2000}, {"bias", 600}});
  new_.steps(10, {{"bias", 710}});
  compare();
  EXPECT_THAT(select("notes", "severity code"), ElementsAre("error|kernel_gone"));
}

TEST_F(Diff, AKernelThatStopsAfterTheFirstStepIsGone) {
  base_.steps(20, {{"gemm", 9000}, {"bias", 1000}});
  new_.step({{"gemm", 9000}, {"bias", 1000}}).steps(19, {{"bias", 1000}});
  compare();
  EXPECT_THAT(select("notes", "severity code"), ElementsAre("error|kernel_gone"));
}

TEST_F(Diff, AKernelCanBeGoneWithNoSteps) {
  base_.call("gemm", 9000, 10).call("bias", 1000, 10);
  new_.call("bias", 1000, 10);
  compare();
  EXPECT_THAT(select("notes", "severity code"), ElementsAre("error|kernel_gone"));
}

TEST_F(Diff, AKernelThatWasReplacedByAFasterOnePasses) {
  base_.steps(10, {{"gemm", 4000}, {"rest", 6000}});
  new_.steps(10, {{"tuned_gemm", 1000}, {"rest", 6000}});
  compare();
  EXPECT_EQ(outcome(), "faster|pass|step time is 30.0% faster per step.");
}

TEST_F(Diff, FailedLaunchesAreNoPassThoughNoNoteTellsOfThem) {
  base_.steps(10, {{"gemm", 1000}});
  new_.steps(10, {{"gemm", 1000}}).launch_without_kernel(1);
  compare();
  EXPECT_THAT(outcome(), HasSubstr("inconclusive|inconclusive|Some launches failed in the new"));
}

TEST_F(Diff, AFewVerySlowStepsAreARegression) {
  base_.step({{"gemm", 50000}}).steps(39, {{"gemm", 1000}});
  for (int i = 0; i < 40; ++i) new_.step({{"gemm", i % 12 == 11 ? 20000 : 1000}});
  compare();
  // 36 steps are left after warm-up, and they take 93 µs in place of 36.
  EXPECT_EQ(outcome(),
            "slower|regression|step time is 158.3% slower per step, since 3 of 36 steps after "
            "warm-up are slow.");
  EXPECT_THAT(
      select("totals", "name verdict new_ns"),
      ElementsAre("step time|unchanged|1000", "step time with slow steps|slower|2583",
                  "compute time|unchanged|1000", "compute time with slow steps|slower|2583"));
}

TEST_F(Diff, SlowStepsJustAfterUsualOnesAreNoWarmUp) {
  base_.steps(40, {{"gemm", 1000}});
  new_.steps(4, {{"gemm", 1000}}).steps(3, {{"gemm", 20000}}).steps(33, {{"gemm", 1000}});
  compare();
  EXPECT_THAT(outcome(), HasSubstr("slower|regression|"));
}

TEST_F(Diff, SlowStepsThatTheBaseHasTooPass) {
  for (int i = 0; i < 40; ++i) {
    base_.step({{"gemm", i % 12 == 11 ? 20000 : 1000}});
    new_.step({{"gemm", i % 12 == 8 ? 21000 : 1000}});
  }
  compare();
  EXPECT_THAT(outcome(), HasSubstr("unchanged|pass|"));
}

TEST_F(Diff, ALongerWarmUpIsNoTail) {
  base_.steps(100, {{"gemm", 1000}});
  new_.steps(8, {{"gemm", 20000}}).steps(92, {{"gemm", 1000}});
  compare();
  EXPECT_THAT(outcome(), HasSubstr("unchanged|pass|"));
}

TEST_F(Diff, OneStepThatTheHostHeldUpPasses) {
  base_.steps(40, {{"gemm", 1000}});
  new_.steps(20, {{"gemm", 1000}}).step({{"gemm", 1000}}, 19000).steps(19, {{"gemm", 1000}});
  compare();
  EXPECT_THAT(outcome(), HasSubstr("unchanged|pass|"));
}

TEST_F(Diff, OneStepWithVerySlowKernelsIsInconclusive) {
  base_.steps(40, {{"gemm", 1000}});
  new_.steps(20, {{"gemm", 1000}}).step({{"gemm", 20000}}).steps(19, {{"gemm", 1000}});
  compare();
  EXPECT_THAT(outcome(), HasSubstr("inconclusive|inconclusive|compute time is 52.8% slower"));
}

TEST_F(Diff, NoiseAboveTheLimitIsNoPass) {
  for (Recording* run : {&base_, &new_}) {
    for (int i = 0; i < 10; ++i) run->step({{"gemm", 1000}}, 40 * i);
  }
  compare(0.05);
  EXPECT_THAT(outcome(), HasSubstr("inconclusive|inconclusive|the noise of step time is ±17."));
  compare(0.2);
  EXPECT_THAT(outcome(), HasSubstr("unchanged|pass|"));
}

TEST_F(Diff, NoiseJustAboveTheLimitIsNoPassThoughTheRunSeemsALittleFaster) {
  for (int i = 0; i < 10; ++i) {
    base_.step({{"gemm", 1000 + 10 * i}});
    new_.step({{"gemm", 980 + 10 * i}});
  }
  compare(0.045);
  EXPECT_THAT(outcome(), HasSubstr("|inconclusive|the noise of step time is ±4.9%"));
}

TEST_F(Diff, ARunThatIsFasterBeyondItsNoisePassesThoughThatIsAboveTheLimit) {
  for (int i = 0; i < 10; ++i) {
    base_.step({{"gemm", 1000 + 40 * i}});
    new_.step({{"gemm", 500 + 40 * i}});
  }
  compare();
  EXPECT_THAT(outcome(), HasSubstr("faster|pass|"));
}

TEST_F(Diff, ANoisyRunIsToldHowManyStepsItNeeds) {
  for (Recording* run : {&base_, &new_}) {
    for (int i = 0; i < 10; ++i) run->step({{"gemm", 1000}}, 40 * i);
  }
  compare();
  // A step deviates by 16.5% on both sides together, and t(0.01 / 2, 30) is 3.03:
  // (3.03 * 16.5% / (0.75 * 5%))^2.
  EXPECT_THAT(outcome(), HasSubstr("About 179 steps in each run should settle it."));
}

TEST_F(Diff, ThatManyStepsBringTheNoiseUnderTheLimit) {
  for (Recording* run : {&base_, &new_}) {
    for (int i = 0; i < 179; ++i) run->step({{"gemm", 1000}}, 40 * (i % 10));
  }
  compare();
  EXPECT_THAT(outcome(), HasSubstr("unchanged|pass|"));
}

class DiffOfIncomplete : public Diff, public testing::WithParamInterface<const char*> {};

TEST_P(DiffOfIncomplete, IsInconclusive) {
  base_.steps(10, {{"gemm", 1000}});
  new_.steps(10, {{"gemm", 1000}}).facts = fmt::format("notes {{ {} }}", GetParam());
  EXPECT_TRUE(notes::makes_incomplete(batch_from(new_.facts).notes(0)));
  compare();
  EXPECT_THAT(select("notes", "severity code"), ElementsAre("error|records_missing"));
}

INSTANTIATE_TEST_SUITE_P(Notes, DiffOfIncomplete,
                         testing::Values("severity: 'error' code: 'other_profiler'",
                                         "severity: 'warning' code: 'store_damaged'",
                                         "severity: 'warning' code: 'tasks_missing'",
                                         "severity: 'warning' code: 'records_expired'",
                                         "severity: 'warning' code: 'graphs_not_traced'",
                                         "severity: 'warning' code: 'no_kernels' process: 1"));

TEST_F(Diff, NoiseIsYuensInterval) {
  // The middle 8 have a mean of 1045, and the winsorised squares add up to 6650.
  for (int i = 0; i < 10; ++i) {
    base_.step({{"gemm", 1000 + 10 * i}});
    new_.step({{"gemm", 1030 + 10 * i}});
  }
  compare();
  // The one kernel has the whole 1%, and t(0.01, 14) is 2.98: 2.98 * sqrt(2 * 6650 / 56) / 1045.
  EXPECT_THAT(select("kernels", "verdict change noise"), ElementsAre("unchanged|0.029|0.044"));
}

TEST_F(Diff, AChangeNearItsNoiseIsInconclusive) {
  for (int i = 0; i < 10; ++i) {
    base_.step({{"gemm", 1000 + 40 * i}});
    new_.step({{"gemm", 1170 + 40 * i}});
  }
  compare();
  EXPECT_THAT(outcome(),
              testing::MatchesRegex("inconclusive.inconclusive.* 14.4% slower.*may be noise.*"));
}

TEST_F(Diff, StepsWithAsManyCallsAreSetAgainstEachOther) {
  for (int i = 0; i < 30; ++i) {
    base_.step(Calls(1 + i % 4, {"gemm", 1000}));
    new_.step(Calls(1 + (i + 2) % 4, {"gemm", 1100}));
  }
  compare();
  EXPECT_THAT(select("kernels", "verdict change per"), ElementsAre("slower|0.100|call"));
}

TEST_F(Diff, FewStepsTakeTheirNoiseFromTheCalls) {
  base_.steps(1, {{"gemm", 100}, {"gemm", 5000}, {"gemm", 700}, {"gemm", 90}});
  new_.steps(1, {{"gemm", 110}, {"gemm", 5500}, {"gemm", 770}, {"gemm", 99}});
  compare();
  EXPECT_EQ(outcome(), "slower|regression|compute time is 10.0% slower per step.");
}

TEST_F(Diff, WorkFromBeforeTheFirstStepIsNoNoiseInAShortRun) {
  new_.call("gemm", 5000, 3);
  for (Recording* run : {&base_, &new_}) run->steps(6, {{"gemm", 100}, {"gemm", 5000}});
  compare();
  EXPECT_THAT(select("totals", "name noise"), Contains("compute time|0.020"));
}

TEST_F(Diff, WithNoStepsRunsOfOneLengthCompareWhole) {
  base_.call("gemm", 1000, 10);
  new_.call("gemm", 1000, 10).call("extra", 2000);
  compare();
  EXPECT_THAT(tables_.at("totals").rows,
              ElementsAre("compute time|slower|0.200|0.020|run|10000|12000"));
}

TEST_F(Diff, WithNoStepsOtherRunsCompareByCall) {
  base_.call("gemm", 1000, 10).call("norm", 100, 10);
  new_.call("gemm", 1000, 50).call("norm", 100, 50);
  compare();
  EXPECT_THAT(tables_.at("totals").rows,
              ElementsAre("compute time|unchanged|0.000|0.020|base run|11000|11000"));
  EXPECT_THAT(select("notes", "severity code"), ElementsAre("warning|different_lengths"));
  EXPECT_THAT(outcome(), HasSubstr("unchanged|pass|"));
}

TEST_F(Diff, AKindOfWorkThatTheBaseLacksIsARegression) {
  base_.call("gemm", 1000, 40);
  new_.call("gemm", 1000, 40).call("ncclAllReduce", 500, 40);
  compare();
  EXPECT_EQ(outcome(), "slower|regression|communication time is added.");
}

TEST_F(Diff, WithNoStepsMuchMoreIdleTimeIsInconclusive) {
  base_.call("gemm", 1000, 40);
  new_.call("gemm", 1000, 20).step({}, kSecond).call("gemm", 1000, 20);
  compare();
  EXPECT_THAT(select("notes", "severity code"), ElementsAre("error|more_idle"));
}

TEST_F(Diff, StepsThatWereGuessedDifferentlyAreNotUsed) {
  base_.steps(10, {{"gemm", 1000}, {"gemm", 1000}, {"gemm", 1000}, {"gemm", 1000}});
  for (int i = 0; i < 40; ++i) new_.step({{"gemm", 2000}}, 0, "layer");
  compare();
  EXPECT_EQ(outcome(), "slower|regression|compute time is 100.0% slower per run.");
}

TEST_F(Diff, OneCallSaysNothingOfNoise) {
  base_.call("gemm", 1000);
  new_.call("gemm", 1000);
  compare();
  EXPECT_THAT(outcome(), HasSubstr("inconclusive|inconclusive|there are too few calls"));
}

TEST_F(Diff, EmptySidesAreInconclusive) {
  compare();
  EXPECT_THAT(outcome(),
              HasSubstr("inconclusive|inconclusive|The base session has no timed kernels."));
  EXPECT_THAT(select("notes", "code"), ElementsAre("no_kernels", "no_kernels"));
}

TEST_F(Diff, IncomparableSidesAreInconclusiveHoweverSlow) {
  base_.call("gemm", 1000, 10).call("solver", 9000, 10).facts =
      "devices { device: 0 name: 'H100' }";
  new_.call("gemm", 2000, 20).call("render", 9000, 10).facts =
      "devices { device: 0 name: 'A100' } losses { process: 1 cause: 'buffer_full' records: 3 }";
  new_.status = 1;
  compare();
  EXPECT_THAT(outcome(), HasSubstr("inconclusive|inconclusive|"));
  EXPECT_THAT(
      select("notes", "severity code"),
      ElementsAre("error|different_endings", "error|different_gpus", "error|different_lengths",
                  "error|different_programs", "error|records_missing"));
}

}  // namespace
}  // namespace kernwire::server

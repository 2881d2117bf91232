#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "agent/counters/counter_run.h"

namespace kernwire::agent {
namespace {

std::optional<double> work_out(const std::string& name,
                               const std::map<std::string, double>& values) {
  return recipe_for(name).evaluate([&](const std::string& metric) {
    return values.contains(metric) ? std::optional(values.at(metric)) : std::nullopt;
  });
}

TEST(CounterRecipes, CoherentAndIncoherentShareTheSectors) {
  const std::string sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum";
  const std::string used = "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct";
  EXPECT_EQ(work_out("gst_coherent", {{sectors, 800}, {used, 12.5}}), 100);
  EXPECT_EQ(work_out("gst_incoherent", {{sectors, 800}, {used, 12.5}}), 700);
  EXPECT_EQ(work_out("gst_incoherent", {{sectors, 0}, {used, std::nan("")}}), 0);
  EXPECT_EQ(work_out("gst_incoherent", {{sectors, 800}}), std::nullopt);
}

TEST(CounterRecipes, OperationsAreCountedAsTheChipAllows) {
  const auto executed = [](const std::string& op) {
    return "smsp__sass_thread_inst_executed_op_" + op + "_pred_on.sum";
  };
  EXPECT_EQ(work_out("flop_count_sp",
                     {{executed("fadd"), 1}, {executed("fmul"), 10}, {executed("ffma"), 100}}),
            211);
  EXPECT_EQ(work_out("flop_count_hp",
                     {{executed("hadd"), 1}, {executed("hmul"), 10}, {executed("hfma"), 100}}),
            422);
  EXPECT_EQ(work_out("flop_count_tensor", {{"sm__ops_path_tensor_src_fp16.sum", 5},
                                           {"sm__ops_path_tensor_src_fp8.sum", 2}}),
            7);
  const std::string peak = "_src_bf16_dst_fp32_sparsity_off.sum.peak_sustained";
  EXPECT_EQ(work_out("peak_flops_tensor", {{"sm__ops_path_tensor_op_hmma" + peak, 2},
                                           {"sm__ops_path_tensor_op_hgmma" + peak, 4},
                                           {"sm__cycles_elapsed.avg.per_second", 1e9}}),
            4e9);
}

TEST(CounterPlans, WithNoChipOnlyWhatIsNoMetricIsRefused) {
  EXPECT_EQ(
      plan_counters({"a__b", "Instructions", "inst_executed", "a__b.sum"}, MetricNames()).metrics(),
      (std::vector<std::string>{kDurationMetric, "a__b.sum", "smsp__inst_executed.sum"}));
  EXPECT_THROW(plan_counters({"memroy"}, MetricNames()), UsageError);
}

TEST(CounterRuns, CommunicationKernelsAreKnownByName) {
  for (const char* name :
       {"ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)",
        "ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclDevComm*, unsigned long, ncclWork*)",
        "void vllm::cross_device_reduce_1stage<__half, 8>(vllm::RankData*)",
        "(anonymous namespace)::ncclSymDevKernel(Args)",
        "void userbuffers_fp16_sum_inplace_gpu_rr_rs<8>(int)",
        "void barrier_on_stream_kernel_threadgroup<(threadgroup_t)1>(int, int)",
        "small_all_reduce(float*)", "void deep_ep::internode_ll::dispatch<true, 3>(void*)",
        "void (anonymous namespace)::one_shot_all_reduce_kernel<float, 16>(float**)",
        "void tensorrt_llm::kernels::twoShotAllReduceKernel<half, 4>(AllReduceParams)",
        "void moe_alltoall::moeA2APrepareDispatchKernel(int*)", "put_signal_kernel(uint32_t**)"}) {
    EXPECT_TRUE(may_communicate(name)) << name;
  }
  for (const char* name :
       {"void at::native::reduce_kernel<512, 1, ReduceOp<float>>(ReduceOp<float>)",
        "void at::native::vectorized_gather_kernel<16, long>(char*)", "smallReduce(float*)",
        "small_gather(float*)", "void pack<float>(ncclComm*, AllReduceParams)"}) {
    EXPECT_FALSE(may_communicate(name)) << name;
  }
}

}  // namespace
}  // namespace kernwire::agent

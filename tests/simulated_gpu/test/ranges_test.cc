#include <cupti_range_profiler.h>

#include <csignal>

#include "tests/simulated_gpu/test/harness.h"

namespace simulated_gpu {
namespace {

void initialise_profiler() {
  CUpti_Profiler_Initialize_Params call{CUpti_Profiler_Initialize_Params_STRUCT_SIZE};
  EXPECT_OK(cuptiProfilerInitialize(&call));
}

CUpti_RangeProfiler_Enable_Params enabling(CUcontext context) {
  return {CUpti_RangeProfiler_Enable_Params_STRUCT_SIZE, nullptr, context};
}

TEST(SimulatedRanges, SizesAndOrderAreEnforced) {
  isolated({}, [] {
    auto enable = enabling(use_device());
    EXPECT_EQ(cuptiRangeProfilerEnable(&enable), CUPTI_ERROR_NOT_INITIALIZED);
    initialise_profiler();
    auto longer = enable;
    longer.structSize += 8;
    EXPECT_EQ(cuptiRangeProfilerEnable(&longer), CUPTI_ERROR_INVALID_PARAMETER);
    EXPECT_OK(cuptiRangeProfilerEnable(&enable));
    EXPECT_EQ(cuptiRangeProfilerEnable(&enable), CUPTI_ERROR_HARDWARE_BUSY);

    auto* profiler = enable.pRangeProfilerObject;
    CUpti_RangeProfiler_Start_Params start{CUpti_RangeProfiler_Start_Params_STRUCT_SIZE, nullptr,
                                           profiler};
    CUpti_RangeProfiler_Stop_Params stop{CUpti_RangeProfiler_Stop_Params_STRUCT_SIZE, nullptr,
                                         profiler};
    CUpti_RangeProfiler_DecodeData_Params decode{CUpti_RangeProfiler_DecodeData_Params_STRUCT_SIZE,
                                                 nullptr, profiler};
    EXPECT_EQ(cuptiRangeProfilerStart(&start), CUPTI_ERROR_INVALID_OPERATION);

    std::vector<uint8_t> image(4096);
    const uint8_t config = 1;
    CUpti_RangeProfiler_SetConfig_Params configure{CUpti_RangeProfiler_SetConfig_Params_STRUCT_SIZE,
                                                   nullptr,
                                                   profiler,
                                                   1,
                                                   &config,
                                                   image.size(),
                                                   image.data(),
                                                   CUPTI_AutoRange,
                                                   CUPTI_KernelReplay,
                                                   2,
                                                   1,
                                                   1};
    EXPECT_EQ(cuptiRangeProfilerSetConfig(&configure), CUPTI_ERROR_INVALID_PARAMETER);
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params clear{
        CUpti_RangeProfiler_CounterDataImage_Initialize_Params_STRUCT_SIZE, nullptr, profiler,
        image.size(), image.data()};
    EXPECT_OK(cuptiRangeProfilerCounterDataImageInitialize(&clear));
    EXPECT_OK(cuptiRangeProfilerSetConfig(&configure));

    EXPECT_EQ(cuptiRangeProfilerStop(&stop), CUPTI_ERROR_INVALID_OPERATION);
    start_client({kKernelKind});
    EXPECT_OK(cuptiRangeProfilerStart(&start));
    run_kernels(3);
    EXPECT_EQ(cuptiRangeProfilerDecodeData(&decode), CUPTI_ERROR_INVALID_OPERATION);
    EXPECT_OK(cuptiRangeProfilerStop(&stop));
    EXPECT_OK(cuptiRangeProfilerDecodeData(&decode));
    EXPECT_EQ(decode.numOfRangeDropped, 1);
    EXPECT_EQ(kernels().at(0).end, 0);
  });
}

TEST(SimulatedRanges, AContextMustOutliveItsProfiler) {
  const auto scenario = [] {
    auto enable = enabling(use_device());
    initialise_profiler();
    EXPECT_OK(cuptiRangeProfilerEnable(&enable));
    cuDevicePrimaryCtxReset(0);
  };
  EXPECT_EQ(signal_from({}, scenario), SIGABRT);
}

}  // namespace
}  // namespace simulated_gpu

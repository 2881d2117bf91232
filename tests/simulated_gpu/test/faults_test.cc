#include <csignal>

#include "tests/simulated_gpu/cupti/subscriber.h"
#include "tests/simulated_gpu/test/harness.h"

namespace simulated_gpu {
namespace {

Environment faults(const std::string& list) {
  return {{"SIMULATED_GPU_FAULTS", list}};
}

void trace_kernels(int count) {
  start_client({kKernelKind});
  use_device();
  run_kernels(count);
}

TEST(SimulatedFaults, CallsReturnTheRequestedCodes) {
  isolated(faults("subscribe=35,enable=26,unsupported-gpu"), [] {
    CUpti_SubscriberHandle handle = nullptr;
    EXPECT_EQ(cuptiSubscribe(&handle, nullptr, nullptr), 35);
    EXPECT_EQ(cuptiActivityEnable(kKernelKind), 26);
    int supported = 1;
    EXPECT_OK(cuptiComputeCapabilitySupported(9, 0, &supported));
    EXPECT_EQ(supported, 0);
  });
}

TEST(SimulatedFaults, KernelRecordsAreDamaged) {
  isolated(faults("bad-times=2,null-names=3,unknown-kinds=5"), [] {
    trace_kernels(5);
    const auto all = kernels();
    ASSERT_EQ(all.size(), 5);
    EXPECT_LT(all[0].start, all[0].end);
    EXPECT_EQ(all[1].start + all[1].end, 0);
    EXPECT_EQ(all[2].name, nullptr);
    EXPECT_GT(all[3].start, all[3].end);
    EXPECT_STREQ(all[4].name, "spin");
    EXPECT_EQ(raw_records(CUPTI_ACTIVITY_KIND_OVERHEAD).size(), 1);
  });
}

TEST(SimulatedFaults, DropsAreReportedOnce) {
  isolated(faults("drop=4"), [] {
    trace_kernels(10);
    EXPECT_EQ(kernels().size(), 8);
    for (const size_t expected : {2, 0}) {
      size_t dropped = 99;
      EXPECT_OK(cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped));
      EXPECT_EQ(dropped, expected);
    }
  });
}

TEST(SimulatedFaults, KernelsCanVanishWhileCallsAreRecorded) {
  isolated(faults("no-kernel-records"), [] {
    EXPECT_OK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_DRIVER));
    trace_kernels(10);
    EXPECT_TRUE(kernels().empty());
    EXPECT_GE(raw_records(CUPTI_ACTIVITY_KIND_DRIVER).size(), 10);
  });
}

TEST(SimulatedFaults, ATakeoverSilencesTheClientAndCrossesBuffers) {
  isolated(faults("takeover=10"), [] {
    trace_kernels(5);
    run_kernels(30);
    EXPECT_EQ(kernels().size(), 5);
    EXPECT_EQ(unreturned_buffers(), 1);
    EXPECT_EQ(foreign_buffers(), 1);
  });
}

TEST(SimulatedFaults, AFatalErrorIsAnnouncedAndEndsTracing) {
  isolated(faults("fatal=3"), [] {
    const auto on_state = [](void* seen, CUpti_CallbackDomain, CUpti_CallbackId, const void* data) {
      *static_cast<CUptiResult*>(seen) = static_cast<const StateData*>(data)->result;
    };
    CUptiResult seen = CUPTI_SUCCESS;
    CUpti_SubscriberHandle handle = nullptr;
    EXPECT_OK(cuptiSubscribe(&handle, on_state, &seen));
    EXPECT_OK(cuptiEnableDomain(1, handle, static_cast<CUpti_CallbackDomain>(kStateDomain)));
    trace_kernels(10);
    EXPECT_EQ(seen, CUPTI_ERROR_UNKNOWN);
    EXPECT_EQ(kernels().size(), 3);
  });
}

TEST(SimulatedFaults, AskingForTheVersionCanCrash) {
  const auto ask = [] {
    std::signal(SIGSEGV, SIG_DFL);  // A sanitizer would catch it.
    uint32_t version = 0;
    cuptiGetVersion(&version);
  };
  EXPECT_EQ(signal_from(faults("crash-on-version"), ask), SIGSEGV);
}

TEST(SimulatedFaults, AMisspeltFaultAborts) {
  EXPECT_EQ(signal_from(faults("dorp=3"), [] { cuInit(0); }), SIGABRT);
  EXPECT_EQ(signal_from(faults("drop=x"), [] { cuInit(0); }), SIGABRT);
}

}  // namespace
}  // namespace simulated_gpu

#include <cuda_runtime_api.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>

#include "tests/simulated_gpu/test/harness.h"

extern "C" cudaError_t cudaProfilerStart();

namespace simulated_gpu {
namespace {

using Handler = std::function<void(const void* data)>;

CUpti_SubscriberHandle subscribe(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 Handler handler) {
  static Handler kept;
  kept = std::move(handler);
  const auto forward = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void* data) {
    kept(data);
  };
  CUpti_SubscriberHandle handle = nullptr;
  EXPECT_OK(cuptiSubscribe(&handle, forward, nullptr));
  EXPECT_OK(cuptiEnableCallback(1, handle, domain, id));
  return handle;
}

TEST(SimulatedCallbacks, ThereIsOneSubscriberAtATime) {
  isolated({}, [] {
    CUpti_SubscriberHandle first = nullptr;
    CUpti_SubscriberHandle second = nullptr;
    EXPECT_OK(cuptiSubscribe(&first, nullptr, nullptr));
    EXPECT_EQ(cuptiSubscribe(&second, nullptr, nullptr), 39);
    EXPECT_OK(cuptiUnsubscribe(first));
    EXPECT_OK(cuptiSubscribe(&second, nullptr, nullptr));
  });
}

TEST(SimulatedCallbacks, TheContextCallbackMayQueryTheDeviceUnrecorded) {
  isolated({{"SIMULATED_GPU_COUNT", "2"}}, [] {
    char name[64] = "";
    uint32_t device = 0;
    subscribe(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED, [&](const void* data) {
      EXPECT_OK(cuptiGetDeviceId(static_cast<const CUpti_ResourceData*>(data)->context, &device));
      EXPECT_OK(cuDeviceGetName(name, sizeof(name), static_cast<CUdevice>(device)));
    });
    start_client(
        {CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_CONTEXT});
    use_device(1);
    EXPECT_OK(cuptiActivityFlushAll(0));
    EXPECT_STREQ(name, "Simulated GPU");
    EXPECT_EQ(device, 1);
    EXPECT_EQ(raw_records(CUPTI_ACTIVITY_KIND_DRIVER).size(), 3);  // Those of use_device.
    EXPECT_EQ(raw_records(CUPTI_ACTIVITY_KIND_DEVICE).size(), 2);
    EXPECT_EQ(records<CUpti_ActivityContext>(CUPTI_ACTIVITY_KIND_CONTEXT).at(0).deviceId, 1);
  });
}

TEST(SimulatedCallbacks, FlushingFromAResourceCallbackAborts) {
  const auto scenario = [] {
    subscribe(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
              [](const void*) { cuptiActivityFlushAll(0); });
    use_device();
  };
  EXPECT_EQ(signal_from({}, scenario), SIGABRT);
}

TEST(SimulatedCallbacks, TheRuntimeReachesDriverCallbacksWhichMayEnableKinds) {
  isolated({}, [] {
    std::vector<uint32_t> correlations;
    subscribe(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuProfilerStart,
              [&](const void* data) {
                correlations.push_back(static_cast<const CUpti_CallbackData*>(data)->correlationId);
                EXPECT_OK(cuptiActivityEnable(kKernelKind));
                EXPECT_OK(cuptiActivityFlushAll(0));
              });
    start_client({CUPTI_ACTIVITY_KIND_RUNTIME});
    use_device();
    run_kernels(2);
    EXPECT_OK(cudaProfilerStart());
    run_kernels(3);
    EXPECT_EQ(kernels().size(), 3);
    const auto calls = records<CUpti_ActivityAPI>(CUPTI_ACTIVITY_KIND_RUNTIME);
    ASSERT_EQ(calls.size(), 1);
    EXPECT_EQ(calls[0].cbid, CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStart_v4000);
    EXPECT_EQ(correlations, std::vector<uint32_t>(2, calls[0].correlationId));
    EXPECT_TRUE(raw_records(CUPTI_ACTIVITY_KIND_DRIVER).empty());
  });
}

TEST(SimulatedCallbacks, ADeviceResetIsAnnouncedAndTheNextCallMakesANewContext) {
  isolated({}, [] {
    int callbacks = 0;
    subscribe(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020,
              [&](const void*) { ++callbacks; });
    start_client({CUPTI_ACTIVITY_KIND_CONTEXT});
    void* memory = nullptr;
    EXPECT_OK(cudaMalloc(&memory, 64));
    EXPECT_OK(cudaDeviceReset());
    EXPECT_EQ(cudaFree(memory), cudaErrorInvalidValue);
    EXPECT_OK(cuptiActivityFlushAll(0));
    EXPECT_EQ(callbacks, 2);
    EXPECT_EQ(raw_records(CUPTI_ACTIVITY_KIND_CONTEXT).size(), 2);
  });
}

TEST(SimulatedCallbacks, ThreadIdsArePthreadsUnlessSystemIdsAreChosen) {
  isolated({}, [] {
    start_client({CUPTI_ACTIVITY_KIND_DRIVER});
    EXPECT_OK(cuInit(0));
    EXPECT_OK(cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM));
    EXPECT_OK(cuInit(0));
    EXPECT_OK(cuptiActivityFlushAll(0));
    const auto calls = records<CUpti_ActivityAPI>(CUPTI_ACTIVITY_KIND_DRIVER);
    ASSERT_EQ(calls.size(), 2);
    EXPECT_EQ(calls[0].threadId, static_cast<uint32_t>(pthread_self()));
    EXPECT_EQ(calls[1].threadId, getpid());  // The main thread's id.
  });
}

}  // namespace
}  // namespace simulated_gpu

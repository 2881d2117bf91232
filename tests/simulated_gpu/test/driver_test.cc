#include <dlfcn.h>

#include <array>
#include <set>

#include "tests/simulated_gpu/test/harness.h"

extern "C" {
int nvmlInit_v2();
int nvmlDeviceGetCount_v2(unsigned* count);
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** device);
int nvmlDeviceGetUUID(void* device, char* uuid, unsigned size);
}

namespace simulated_gpu {
namespace {

CUevent record_event(CUstream stream) {
  CUevent event = nullptr;
  EXPECT_OK(cuEventCreate(&event, 0));
  EXPECT_OK(cuEventRecord(event, stream));
  return event;
}

TEST(SimulatedDriver, StreamsOverlapAndEventsOrderThem) {
  isolated({}, [] {
    use_device();
    start_client({kKernelKind, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION});
    CUstream first = new_stream();
    CUstream second = new_stream();
    spin(200 * kMillisecond, first);
    CUevent before = record_event(first);
    spin(kMillisecond, first);
    CUevent after = record_event(first);
    spin(1000, second);
    EXPECT_OK(cuStreamWaitEvent(second, after, 0));
    spin(1000, second);
    EXPECT_EQ(cuEventQuery(after), CUDA_ERROR_NOT_READY);
    EXPECT_OK(cuStreamSynchronize(second));
    EXPECT_OK(cuptiActivityFlushAll(0));

    const auto all = kernels();
    ASSERT_EQ(all.size(), 4);
    EXPECT_EQ(all[1].end - all[1].start, kMillisecond);
    EXPECT_GT(all[1].start, all[0].end);
    EXPECT_LT(all[2].end, all[0].end);
    EXPECT_GT(all[3].start, all[1].end);
    EXPECT_EQ(all[3].gridZ, 4);
    EXPECT_EQ(all[3].dynamicSharedMemory, 128);
    float milliseconds = 0;
    EXPECT_OK(cuEventElapsedTime(&milliseconds, before, after));
    EXPECT_NEAR(milliseconds, 1.0, 0.01);

    uint32_t second_id = 0;
    EXPECT_OK(cuptiGetStreamIdEx(nullptr, second, 0, &second_id));
    EXPECT_EQ(all[3].streamId, second_id);
    const auto waits = records<CUpti_ActivitySynchronization>(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION);
    ASSERT_EQ(waits.size(), 3);  // with the poll's
    EXPECT_EQ(waits[2].streamId, second_id);
    EXPECT_GE(waits[2].end, all[3].end);
  });
}

TEST(SimulatedDriver, BytesMoveAndPeerCopiesHaveTheirOwnKind) {
  isolated({{"SIMULATED_GPU_COUNT", "2"}}, [] {
    start_client({CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                  CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_MEMORY2});
    CUdeviceptr here = 0;
    CUdeviceptr there = 0;
    CUcontext peer = use_device(1);
    EXPECT_OK(cuMemAlloc(&there, 6));
    CUcontext context = use_device(0);
    EXPECT_OK(cuMemAlloc(&here, 6));
    char text[] = "hello";
    EXPECT_OK(cuMemcpyHtoD(here, text, 6));
    EXPECT_OK(cuMemsetD8(here + 1, 'x', 2));
    EXPECT_OK(cuMemcpyPeer(there, peer, here, context, 6));
    EXPECT_OK(cuMemcpyDtoH(text, there, 6));
    EXPECT_STREQ(text, "hxxlo");
    EXPECT_EQ(cuMemcpyHtoD(here + 1, text, 6), CUDA_ERROR_INVALID_VALUE);
    EXPECT_OK(cuMemFree(here));
    EXPECT_EQ(cuMemFree(here), CUDA_ERROR_INVALID_VALUE);
    EXPECT_OK(cuptiActivityFlushAll(0));

    const auto copies = records<CUpti_ActivityMemcpy5>(CUPTI_ACTIVITY_KIND_MEMCPY);
    ASSERT_EQ(copies.size(), 2);
    EXPECT_EQ(copies[0].copyKind, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
    EXPECT_EQ(copies[0].srcKind, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
    EXPECT_EQ(records<CUpti_ActivityMemcpyPtoP4>(CUPTI_ACTIVITY_KIND_MEMCPY2).at(0).dstDeviceId, 1);
    EXPECT_EQ(records<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET).at(0).bytes, 2);
    EXPECT_EQ(raw_records(CUPTI_ACTIVITY_KIND_MEMORY2).size(), 3);
  });
}

TEST(SimulatedDriver, GraphNodesShareTheirLaunchsCorrelationId) {
  isolated({}, [] {
    start_client({kKernelKind});
    use_device();
    CUstream stream = new_stream();
    CUgraph graph = nullptr;
    CUgraphExec executable = nullptr;
    EXPECT_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int node = 0; node < 3; ++node) spin(1000, stream);
    EXPECT_OK(cuStreamEndCapture(stream, &graph));
    EXPECT_OK(cuGraphInstantiate(&executable, graph, 0));
    for (int launch = 0; launch < 2; ++launch) EXPECT_OK(cuGraphLaunch(executable, stream));
    run_kernels(0);

    std::set<uint64_t> correlations;
    std::set<uint64_t> nodes;
    for (const auto& kernel : kernels()) {
      EXPECT_NE(kernel.graphId, 0);
      correlations.insert(uint64_t{kernel.correlationId});
      nodes.insert(uint64_t{kernel.graphNodeId});
    }
    EXPECT_EQ(kernels().size(), 6);
    EXPECT_EQ(correlations.size(), 2);
    EXPECT_EQ(nodes.size(), 3);
  });
}

TEST(SimulatedDriver, CudaFollowsVisibleDevicesAndNvmlDoesNot) {
  isolated({{"SIMULATED_GPU_COUNT", "4"}}, [] {
    unsigned physical = 0;
    void* third = nullptr;
    std::array<char, 96> uuid{};
    EXPECT_OK(nvmlInit_v2());
    EXPECT_OK(nvmlDeviceGetHandleByIndex_v2(2, &third));
    EXPECT_OK(nvmlDeviceGetUUID(third, uuid.data(), uuid.size()));
    setenv("CUDA_VISIBLE_DEVICES", (std::string("3,") + uuid.data() + ",9,0").c_str(), 1);

    int visible = 0;
    EXPECT_OK(cuInit(0));
    EXPECT_OK(cuDeviceGetCount(&visible));
    EXPECT_OK(nvmlDeviceGetCount_v2(&physical));
    EXPECT_EQ(visible, 2);
    EXPECT_EQ(physical, 4);
    CUuuid second{};
    EXPECT_OK(cuDeviceGetUuid(&second, 1));
    EXPECT_EQ(second.bytes[0], std::stoi(std::string(uuid.data(), 4, 2), nullptr, 16));
  });
  isolated({{"CUDA_VISIBLE_DEVICES", ""}}, [] { EXPECT_EQ(cuInit(0), CUDA_ERROR_NO_DEVICE); });
}

TEST(SimulatedDriver, OnlyTheVersionIsKnownBeforeInitialisation) {
  isolated({}, [] {
    int value = 0;
    EXPECT_EQ(cuDeviceGetCount(&value), CUDA_ERROR_NOT_INITIALIZED);
    EXPECT_OK(cuDriverGetVersion(&value));
    EXPECT_EQ(value, 13000);
  });
}

TEST(SimulatedDriver, PlainAndVersionedNamesAreBothExported) {
  for (const std::string name :
       {"cuMemAlloc", "cuMemFree", "cuMemcpyHtoD", "cuMemcpyDtoH", "cuMemsetD8", "cuCtxCreate",
        "cuCtxDestroy", "cuStreamDestroy", "cuEventElapsedTime", "cuDeviceGetUuid",
        "cuDevicePrimaryCtxRelease", "cuDevicePrimaryCtxReset", "cuGetProcAddress"}) {
    EXPECT_NE(dlsym(RTLD_DEFAULT, name.c_str()), nullptr) << name;
    EXPECT_NE(dlsym(RTLD_DEFAULT, (name + "_v2").c_str()), nullptr) << name;
  }
}

}  // namespace
}  // namespace simulated_gpu

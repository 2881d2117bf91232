#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "tests/simulated_gpu/test/harness.h"

namespace simulated_gpu {
namespace {

void wait_for_kernels(size_t count) {
  while (kernels().size() < count) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void set_switch(uint32_t attribute, uint8_t value) {
  size_t size = sizeof(value);
  EXPECT_OK(
      cuptiActivitySetAttribute(static_cast<CUpti_ActivityAttribute>(attribute), &size, &value));
}

TEST(SimulatedBuffers, OnlyFullBuffersArriveUnaskedAndOnAnotherThread) {
  isolated({}, [] {
    const auto launcher = std::this_thread::get_id();
    start_client({kKernelKind}, {.max_records = 2, .on_complete = [launcher] {
                                   EXPECT_NE(std::this_thread::get_id(), launcher);
                                 }});
    use_device();
    for (int i = 0; i < 3; ++i) spin(1000);
    wait_for_kernels(2);
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    EXPECT_EQ(kernels().size(), 2);
  });
}

TEST(SimulatedBuffers, ALongKernelPinsItsBufferUntilAForcedFlush) {
  isolated({}, [] {
    start_client({kKernelKind}, {.max_records = 2});
    use_device();
    CUstream slow = new_stream();
    CUstream fast = new_stream();
    spin(kMinute, slow);
    for (uint64_t duration : {1000, 2000, 3000, 4000}) spin(duration, fast);
    EXPECT_OK(cuStreamSynchronize(fast));

    // The later buffers, full and partial, overtake the first.
    EXPECT_OK(cuptiActivityFlushAll(0));
    ASSERT_EQ(kernels().size(), 3);
    for (const auto& kernel : kernels()) EXPECT_GE(kernel.end - kernel.start, 2000);

    EXPECT_OK(cuptiActivityFlushAll(kForced));
    const auto all = kernels();
    ASSERT_EQ(all.size(), 5);
    EXPECT_NE(all[3].start, 0);
    EXPECT_EQ(all[3].end, 0);
    EXPECT_EQ(all[4].end - all[4].start, 1000);

    EXPECT_OK(cuptiActivityFlushAll(kForced));
    EXPECT_EQ(kernels().size(), 5);
    EXPECT_EQ(unreturned_buffers(), 0);
  });
}

TEST(SimulatedBuffers, ThreadsHaveTheirOwnBuffersByDefaultFrom13) {
  for (const auto& [version, expected] : {std::pair{"28", 1}, {"130001", 2}}) {
    isolated({{"SIMULATED_GPU_CUPTI_VERSION", version}}, [buffers = expected] {
      start_client({kKernelKind});
      const auto launch = [] {
        use_device();
        spin(1000);
      };
      launch();
      std::thread(launch).join();
      EXPECT_EQ(unreturned_buffers(), buffers);
    });
  }
}

TEST(SimulatedBuffers, NothingIsLostWhileThreadsLaunchAndFlush) {
  isolated({}, [] {
    start_client({kKernelKind}, {.bytes = 4096});
    {
      std::vector<std::jthread> threads(4);
      for (auto& thread : threads) {
        thread = std::jthread([] {
          use_device();
          for (int round = 0; round < 10; ++round) run_kernels(100);
        });
      }
    }
    EXPECT_OK(cuptiActivityFlushAll(0));
    EXPECT_EQ(kernels().size(), 4000);
    EXPECT_EQ(unreturned_buffers(), 0);
  });
}

TEST(SimulatedBuffers, DecliningCrashesBefore12_9AndDropsAfter) {
  const auto decline = [] {
    start_client({kKernelKind}, {.bytes = 0});
    use_device();
    run_kernels(3);
    size_t dropped = 0;
    EXPECT_OK(cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped));
    EXPECT_EQ(dropped, 3);
  };
  EXPECT_EQ(signal_from({{"SIMULATED_GPU_CUPTI_VERSION", "26"}}, decline), SIGABRT);
  EXPECT_EQ(signal_from({{"SIMULATED_GPU_CUPTI_VERSION", "28"}}, decline), 0);
}

TEST(SimulatedBuffers, APromiseOfZeroedBuffersMustBeKept) {
  const auto signal_with_fill = [](uint8_t fill) {
    return signal_from({}, [fill] {
      set_switch(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, 1);
      start_client({kKernelKind}, {.fill = fill});
      use_device();
      run_kernels(1);
    });
  };
  EXPECT_EQ(signal_with_fill(0), 0);
  EXPECT_EQ(signal_with_fill(1), SIGABRT);
}

TEST(SimulatedBuffers, FlushingFromABufferCallbackAborts) {
  const auto scenario = [] {
    start_client({kKernelKind}, {.on_complete = [] { cuptiActivityFlushAll(0); }});
    use_device();
    run_kernels(1);
  };
  EXPECT_EQ(signal_from({}, scenario), SIGABRT);
}

TEST(SimulatedBuffers, FlushingAfterAForkHangs) {
  isolated({}, [] {
    start_client({kKernelKind});
    use_device();
    const auto in_child = [] {
      if (cuInit(0) != CUDA_ERROR_NOT_INITIALIZED) return;
      ualarm(100'000, 0);
      cuptiActivityFlushAll(0);
    };
    EXPECT_EQ(signal_from({}, in_child), SIGALRM);
  });
}

}  // namespace
}  // namespace simulated_gpu

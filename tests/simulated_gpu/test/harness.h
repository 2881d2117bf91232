// A CUPTI client and a CUDA context for testing the stand-ins.
#pragma once

#include <cupti.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#define EXPECT_OK(call) EXPECT_EQ(static_cast<int>(call), 0)

namespace simulated_gpu {

inline constexpr uint64_t kMillisecond = 1'000'000;
inline constexpr uint64_t kMinute = 60'000 * kMillisecond;
inline constexpr auto kKernelKind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
inline constexpr uint32_t kForced = CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;

using Environment = std::map<std::string, std::string>;

// The stand-ins read their settings once and cannot be shut down, so each scenario gets a child
// process. Returns the signal that ended it, or 0. Failed expectations in it fail the test.
int signal_from(const Environment& environment, const std::function<void()>& scenario);
void isolated(const Environment& environment, const std::function<void()>& scenario);

struct BufferPolicy {
  size_t bytes = size_t{128} << 10;  // Zero declines every request.
  size_t max_records = 0;
  uint8_t fill = 0xAB;
  std::function<void()> on_complete;
};

// Registers the client's buffer callbacks and enables the kinds.
void start_client(std::initializer_list<CUpti_ActivityKind> kinds, BufferPolicy policy = {});

// What the client has been given so far, in order of arrival.
std::vector<std::vector<uint8_t>> raw_records(CUpti_ActivityKind kind);
size_t foreign_buffers();
size_t unreturned_buffers();

template <typename Record>
std::vector<Record> records(CUpti_ActivityKind kind) {
  std::vector<Record> result;
  for (const auto& bytes : raw_records(kind)) {
    std::memcpy(&result.emplace_back(), bytes.data(), sizeof(Record));
  }
  return result;
}

inline std::vector<CUpti_ActivityKernel9> kernels() {
  return records<CUpti_ActivityKernel9>(kKernelKind);
}

// Initialises CUDA and makes the device's primary context current.
CUcontext use_device(CUdevice device = 0);
CUstream new_stream();
void spin(uint64_t duration_ns, CUstream stream = nullptr);

// Launches short kernels one after the other, waits for them and flushes.
void run_kernels(int count);

}  // namespace simulated_gpu

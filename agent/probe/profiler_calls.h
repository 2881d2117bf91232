// The calls of CUPTI's range profiler and its host side, each as the structure that it takes.
//
// They are declared here as CUPTI 12.6 has them. Toolkits before it lack the headers, and those of
// later ones give sizes that earlier libraries refuse. The simulated GPU reads them through
// NVIDIA's own declarations.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <tuple>

namespace kernwire::probe::calls {

// CUPTI's size runs to the end of the last field, without the padding after it.
template <size_t kSize>
struct Head {
  size_t size = kSize;
  void* reserved = nullptr;
};

struct Initialize {
  static constexpr const char* kName = "cuptiProfilerInitialize";
  Head<16> head;
};

enum Support : int32_t { kUnknown, kUnsupported, kDisabled, kSupported, kLimited };

struct DeviceSupported {
  static constexpr const char* kName = "cuptiProfilerDeviceSupported";
  Head<52> head;
  CUdevice device;
  Support overall, architecture, sli, virtual_gpu, confidential_computing, mining_card, wsl;
  int32_t api = 0;  // range profiling
  int32_t later_field;
};

struct GetChipName {
  static constexpr const char* kName = "cuptiDeviceGetChipName";
  Head<32> head;
  size_t device;
  const char* chip;
};

struct GetAvailability {
  static constexpr const char* kName = "cuptiProfilerGetCounterAvailability";
  Head<40> head;
  CUcontext context;
  size_t image_size;
  uint8_t* image;
  // Lies beyond the size that we declare. It is set because CUPTI from 13.1 on reads it anyway.
  bool allow_device_counters = true;
};

struct GetChips {
  static constexpr const char* kName = "cuptiProfilerHostGetSupportedChips";
  Head<32> head;
  size_t count;
  const char* const* chips;
};

struct HostInitialize {
  static constexpr const char* kName = "cuptiProfilerHostInitialize";
  Head<48> head;
  int32_t profiler = 0;  // the range profiler
  const char* chip;
  const uint8_t* availability;
  void* host;
};

struct HostDeinitialize {
  static constexpr const char* kName = "cuptiProfilerHostDeinitialize";
  Head<24> head;
  void* host;
};

enum MetricType : int32_t { kCounter, kRatio, kThroughput };

struct GetBaseMetrics {
  static constexpr const char* kName = "cuptiProfilerHostGetBaseMetrics";
  Head<48> head;
  void* host;
  MetricType type;
  const char* const* names;
  size_t count;
};

struct GetSubMetrics {
  static constexpr const char* kName = "cuptiProfilerHostGetSubMetrics";
  Head<56> head;
  void* host;
  MetricType type;
  const char* metric;
  size_t count;
  const char* const* suffixes;
};

struct GetProperties {
  static constexpr const char* kName = "cuptiProfilerHostGetMetricProperties";
  Head<60> head;
  void* host;
  const char* metric;
  const char* description;
  const char* hardware_unit;
  const char* unit;
  MetricType type;
  int32_t later_field;
};

struct AddMetrics {
  static constexpr const char* kName = "cuptiProfilerHostConfigAddMetrics";
  Head<40> head;
  void* host;
  const char* const* metrics;
  size_t count;
};

struct GetConfigSize {
  static constexpr const char* kName = "cuptiProfilerHostGetConfigImageSize";
  Head<32> head;
  void* host;
  size_t config_size;
};

struct GetConfig {
  static constexpr const char* kName = "cuptiProfilerHostGetConfigImage";
  Head<40> head;
  void* host;
  size_t config_size;
  uint8_t* config;
};

struct GetPasses {
  static constexpr const char* kName = "cuptiProfilerHostGetNumOfPasses";
  Head<40> head;
  size_t config_size;
  uint8_t* config;
  size_t passes;
};

struct Evaluate {
  static constexpr const char* kName = "cuptiProfilerHostEvaluateToGpuValues";
  Head<72> head;
  void* host;
  const uint8_t* data;
  size_t data_size;
  size_t range;
  const char* const* metrics;
  size_t count;
  double* values;
};

struct Enable {
  static constexpr const char* kName = "cuptiRangeProfilerEnable";
  Head<32> head;
  CUcontext context;
  void* profiler;
};

struct Disable {
  static constexpr const char* kName = "cuptiRangeProfilerDisable";
  Head<24> head;
  void* profiler;
};

struct GetDataSize {
  static constexpr const char* kName = "cuptiRangeProfilerGetCounterDataSize";
  Head<64> head;
  void* profiler;
  const char* const* metrics;
  size_t count;
  size_t ranges;
  uint32_t tree_nodes;
  size_t data_size;
};

struct InitializeData {
  static constexpr const char* kName = "cuptiRangeProfilerCounterDataImageInitialize";
  Head<40> head;
  void* profiler;
  size_t data_size;
  uint8_t* data;
};

struct SetConfig {
  static constexpr const char* kName = "cuptiRangeProfilerSetConfig";
  Head<90> head;
  void* profiler;
  size_t config_size;
  const uint8_t* config;
  size_t data_size;
  uint8_t* data;
  int32_t range_mode = 1;   // a range for each kernel
  int32_t replay_mode = 2;  // CUPTI replays the kernel
  size_t ranges_per_pass;
  uint16_t nesting_levels = 1;
  uint16_t lowest_level = 1;
  size_t pass = 0;
  uint16_t target_level = 1;
};

struct StartRanges {
  static constexpr const char* kName = "cuptiRangeProfilerStart";
  Head<24> head;
  void* profiler;
};

struct StopRanges {
  static constexpr const char* kName = "cuptiRangeProfilerStop";
  Head<41> head;
  void* profiler;
  size_t pass;
  size_t target_level;
  uint8_t all_passes_submitted;
};

struct Decode {
  static constexpr const char* kName = "cuptiRangeProfilerDecodeData";
  Head<32> head;
  void* profiler;
  size_t dropped_ranges;
};

struct GetDataInfo {
  static constexpr const char* kName = "cuptiRangeProfilerGetCounterDataInfo";
  Head<40> head;
  const uint8_t* data;
  size_t data_size;
  size_t ranges;
};

using All =
    std::tuple<Initialize, DeviceSupported, GetChipName, GetAvailability, GetChips, HostInitialize,
               HostDeinitialize, GetBaseMetrics, GetSubMetrics, GetProperties, AddMetrics,
               GetConfigSize, GetConfig, GetPasses, Evaluate, Enable, Disable, GetDataSize,
               InitializeData, SetConfig, StartRanges, StopRanges, Decode, GetDataInfo>;

}  // namespace kernwire::probe::calls

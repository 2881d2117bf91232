// The SIMULATED_GPU_* environment variables, described in docs/simulated-gpu.md.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace simulated_gpu {

// Zero turns a numbered fault off.
struct Faults {
  uint32_t subscribe_result = 0;
  uint32_t enable_result = 0;
  uint32_t drop_count_result = 0;
  uint32_t early_ns = 0;
  uint32_t slow_init_ms = 0;
  uint32_t slow_enable_ms = 0;
  bool early_clock = false;
  bool fragile_flush = false;
  bool graph_leak = false;
  bool twin_allocations = false;
  uint32_t bad_times_every = 0;
  uint32_t null_names_every = 0;
  uint32_t unknown_kinds_every = 0;
  uint32_t drop_every = 0;
  uint32_t takeover_after = 0;
  uint32_t fatal_after = 0;
  uint32_t throttle_reasons = 0;
  uint32_t health_hangs_after = 0;
  uint32_t health_crashes_after = 0;
  bool few_readings = false;
  uint32_t counters_result = 0;
  uint32_t drop_ranges_every = 0;
  bool counters_locked = false;
  bool confidential = false;
  bool mps = false;
  bool no_kernel_records = false;
  bool spare_buffer = false;
  bool crash_on_version = false;
  bool unsupported_gpu = false;
  bool cut_down_card = false;
};

struct Settings {
  uint32_t gpu_count = 1;
  uint32_t cupti_version = 0;  // Zero leaves it to the library that was loaded.
  uint32_t driver_version = 13000;
  const char* chip = "GH100";
  Faults faults;
};

// Reads the environment on the first call. A malformed value aborts, so that a misspelt fault
// cannot make a test pass.
const Settings& settings();

// Prints the reason and aborts.
[[noreturn]] void die(const std::string& reason);

// Splits at commas. An empty list has no items.
std::vector<std::string_view> split_list(std::string_view list);

}  // namespace simulated_gpu

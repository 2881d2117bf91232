// NVML's structures and numbers are declared here, because the toolkit may lack nvml.h.
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>

#include "agent/helper/jobs.h"
#include "agent/helper/nvidia.h"
#include "common/os/clock.h"
#include "common/text/text.h"

namespace kernwire::helper {
namespace {

constexpr int kSmClock = 1;
constexpr int kMemoryClock = 2;
constexpr int kDieSensor = 0;
constexpr unsigned kMostProcesses = 1024;

// nvmlClocksEventReason…, each of which is one bit. A hardware slowdown comes with its cause's bit.
constexpr uint64_t kPowerCap = 0x4;
constexpr uint64_t kHardwareSlowdown = 0x8;
constexpr uint64_t kSoftwareThermal = 0x20;
constexpr uint64_t kHardwareThermal = 0x40;
constexpr uint64_t kPowerBrake = 0x80;
constexpr uint64_t kClockSettings = 0x2 | 0x10 | 0x100;  // applications, sync boost and display

struct Utilization {
  unsigned gpu, memory;
};
struct Memory {
  uint64_t total, free, used;
};
struct MemoryV2 {
  unsigned version = sizeof(MemoryV2) | 2U << 24;
  uint64_t total = 0, reserved = 0, free = 0, used = 0;
};
struct ProcessV1 {
  unsigned pid;
  uint64_t used_bytes;
};

// One line of output. What the GPU does not support is left out.
class Reading {
 public:
  Reading(const Library& nvml, void* device) : nvml_(nvml), device_(device) {
    if (Utilization percent{}; get("nvmlDeviceGetUtilizationRates", &percent)) {
      add("gpu_utilization_share", percent.gpu / 100.0);
      add("memory_utilization_share", percent.memory / 100.0);
    }
    add_memory();
    add_number("power_watts", 1000, "nvmlDeviceGetPowerUsage");
    add_number("power_limit_watts", 1000, "nvmlDeviceGetEnforcedPowerLimit");
    add_number("sm_clock_mhz", 1, "nvmlDeviceGetClockInfo", kSmClock);
    add_number("sm_clock_max_mhz", 1, "nvmlDeviceGetMaxClockInfo", kSmClock);
    add_number("memory_clock_mhz", 1, "nvmlDeviceGetClockInfo", kMemoryClock);
    add_number("temperature_celsius", 1, "nvmlDeviceGetTemperature", kDieSensor);
    add_throttling();
    add_processes();
  }

  const std::string& fields() const { return fields_; }

 private:
  template <typename... Arguments>
  bool get(const char* function, Arguments... arguments) const {
    return nvml_.call(function, device_, arguments...) == 0;
  }

  template <typename Value>
  void add(const char* metric, const Value& value) {
    fields_ += fmt::format("\t{}={}", metric, value);
  }

  template <typename... Arguments>
  void add_number(const char* metric, double divisor, const char* function, Arguments... which) {
    if (unsigned value = 0; get(function, which..., &value)) add(metric, value / divisor);
  }

  // Only the second version of this call leaves out what the driver reserves, as nvidia-smi does.
  void add_memory() {
    Memory memory{};
    if (MemoryV2 newer; get("nvmlDeviceGetMemoryInfo_v2", &newer)) {
      memory = {newer.total, newer.free, newer.used};
    } else if (!get("nvmlDeviceGetMemoryInfo", &memory)) {
      return;
    }
    add("memory_used_bytes", memory.used);
    add("memory_total_bytes", memory.total);
  }

  void add_throttling() {
    uint64_t reasons = 0;
    if (!get("nvmlDeviceGetCurrentClocksEventReasons", &reasons) &&
        !get("nvmlDeviceGetCurrentClocksThrottleReasons", &reasons)) {
      return;
    }
    if ((reasons & kHardwareThermal) != 0) reasons &= ~kHardwareSlowdown;
    const auto any_of = [reasons](uint64_t bits) { return (reasons & bits) != 0 ? 1 : 0; };
    add("throttled_by_power", any_of(kPowerCap));
    add("throttled_by_heat", any_of(kSoftwareThermal | kHardwareThermal));
    add("throttled_by_hardware", any_of(kHardwareSlowdown | kPowerBrake));
    add("throttled_by_setting", any_of(kClockSettings));
  }

  // Uses the first version of the call, because driver 535 changed the size of the later versions'
  // structure.
  void add_processes() {
    std::vector<ProcessV1> processes(kMostProcesses);
    unsigned count = kMostProcesses;
    if (!get("nvmlDeviceGetComputeRunningProcesses", &count, processes.data())) return;
    std::string pids;
    for (unsigned i = 0; i < std::min(count, kMostProcesses); ++i) {
      pids += fmt::format("{},", processes[i].pid);
    }
    add("pids", pids);
  }

  const Library& nvml_;
  void* device_;
  std::string fields_;
};

// Keeps the last whole line of stdin. False once that is closed.
bool read_wanted(std::string& unread, std::vector<std::string>& uuids) {
  std::array<char, 4096> buffer{};
  const ssize_t got = read(STDIN_FILENO, buffer.data(), buffer.size());
  if (got <= 0) return false;
  unread.append(buffer.data(), got);
  for (size_t end = 0; (end = unread.find('\n')) != std::string::npos; unread.erase(0, end + 1)) {
    uuids = split(std::string_view(unread).substr(0, end), ' ');
  }
  return true;
}

}  // namespace

int watch_health(int64_t period_ns) {
  // If an NVML call hangs, we would never see stdin close.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const Library nvml("libnvidia-ml.so.1");
  if (const int result = nvml.call("nvmlInit_v2"); result != 0) {
    fmt::print("failed\t{}\n", nvml.error().empty()
                                   ? fmt::format("nvmlInit returned error {}", result)
                                   : nvml.error());
    return 1;
  }
  std::map<std::string, void*> devices;
  std::vector<std::string> uuids;
  std::string unread;
  for (int64_t due = 0;;) {
    const int64_t wait = std::max<int64_t>(0, due - monotonic_ns() + kMillisecond - 1);
    pollfd input{STDIN_FILENO, POLLIN, 0};
    if (poll(&input, 1, uuids.empty() ? -1 : static_cast<int>(wait / kMillisecond)) != 0) {
      if (!read_wanted(unread, uuids)) return 0;
      continue;
    }
    for (const std::string& uuid : uuids) {
      void*& device = devices[uuid];
      const bool is_known =
          device != nullptr || nvml.call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &device) == 0;
      const int64_t time = monotonic_ns();
      fmt::print("{}\t{}{}\n", uuid, time, is_known ? Reading(nvml, device).fields() : "");
      if (std::fflush(stdout) != 0) return 0;
    }
    if (period_ns == 0) return 0;
    // The period counts from the end of a reading, so that a slow driver is never kept busy.
    due = monotonic_ns() + period_ns;
  }
}

}  // namespace kernwire::helper

#include "agent/helper/nvidia.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "agent/helper/jobs.h"
#include "agent/probe/cupti_api.h"

namespace kernwire::helper {
namespace {

constexpr int kDriverMismatch = 803;  // CUDA_ERROR_SYSTEM_DRIVER_MISMATCH

int answer(const std::string& word, const std::string& detail) {
  fmt::print("{}\t{}\n", word, detail);
  return 0;
}

struct PhysicalGpu {
  unsigned index = 0;
  std::string uuid;
  std::string name;
  int major = 0;
  int minor = 0;
};

// From NVML, so CUDA_VISIBLE_DEVICES has no effect on it.
std::vector<PhysicalGpu> physical_gpus() {
  const Library nvml("libnvidia-ml.so.1");
  unsigned count = 0;
  if (nvml.call("nvmlInit_v2") != 0 || nvml.call("nvmlDeviceGetCount_v2", &count) != 0) return {};
  std::vector<PhysicalGpu> gpus;
  for (unsigned index = 0; index < count; ++index) {
    void* device = nullptr;
    if (nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &device) != 0) continue;
    const auto text = [&](const char* function) {
      std::array<char, 128> buffer{};
      nvml.call(function, device, buffer.data(), static_cast<unsigned>(buffer.size() - 1));
      return std::string(buffer[0] != 0 ? buffer.data() : "unknown");
    };
    PhysicalGpu& gpu =
        gpus.emplace_back(PhysicalGpu{index, text("nvmlDeviceGetUUID"), text("nvmlDeviceGetName")});
    nvml.call("nvmlDeviceGetCudaComputeCapability", device, &gpu.major, &gpu.minor);
  }
  return gpus;
}

std::string why_no_gpu() {
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    return fmt::format(
        "CUDA_VISIBLE_DEVICES is '{}', and this host has {} in all. Unset it, or "
        "set it to a GPU that `nvidia-smi -L` lists.",
        visible, physical_gpus().size());
  }
  if (access("/dev/nvidiactl", F_OK) != 0) {
    return "there is no /dev/nvidiactl. In a container, start it with --gpus all or --nv; on a "
           "host, load the nvidia kernel module.";
  }
  return "the driver found none. Check `nvidia-smi`, and that the job was given a GPU.";
}

}  // namespace

std::string cuda_error_name(const Library& cuda, int error) {
  const char* name = nullptr;
  cuda.call("cuGetErrorName", error, &name);
  return name != nullptr ? name : fmt::format("error {}", error);
}

DriverState initialise_driver(const Library& cuda) {
  if (!cuda.error().empty()) return {"no_driver", cuda.error()};
  const int result = cuda.call("cuInit", 0U);
  int count = 0;
  if (result == CUDA_SUCCESS) cuda.call("cuDeviceGetCount", &count);
  if (count > 0) {
    int version = 0;
    cuda.call("cuDriverGetVersion", &version);
    return {"usable", fmt::format("supports CUDA {}.{}", version / 1000, version % 1000 / 10)};
  }
  if (result == CUDA_SUCCESS || result == CUDA_ERROR_NO_DEVICE ||
      result == CUDA_ERROR_INVALID_DEVICE) {
    return {"no_gpu", why_no_gpu()};
  }
  const char* hint = result == CUDA_ERROR_STUB_LIBRARY
                         ? ": the toolkit's stubs are on the library path"
                     : result == kDriverMismatch ? ": reboot after a driver upgrade"
                                                 : "";
  return {"no_driver", "cuInit returned " + cuda_error_name(cuda, result) + hint};
}

int list_gpus() {
  for (const PhysicalGpu& gpu : physical_gpus()) {
    fmt::print("{}\t{}\t{}\n", gpu.index, gpu.uuid, gpu.name);
  }
  return 0;
}

int check_driver() {
  const DriverState state = initialise_driver(Library("libcuda.so.1"));
  return answer(state.verdict, state.detail);
}

int check_cupti(const std::string& path) {
  probe::CuptiApi cupti{};
  if (const std::string fault = cupti.load(path); !fault.empty()) return answer("unusable", fault);
  uint32_t version = 0;
  if (cupti.get_version(&version) != CUPTI_SUCCESS || version < probe::kOldestCuptiVersion) {
    return answer("unusable", "it is older than CUPTI 12.1");
  }
  int driver = 0;
  Library("libcuda.so.1").call("cuDriverGetVersion", &driver);
  const int major = version < 130000 ? 12 : static_cast<int>(version / 10000);
  if (driver != 0 && major > driver / 1000) {
    return answer("unusable", fmt::format("it is for CUDA {}, and the driver supports only {}.{}",
                                          major, driver / 1000, driver % 1000 / 10));
  }
  // One GPU is enough, since the program may use only some of a mixed set.
  const std::vector<PhysicalGpu> gpus = physical_gpus();
  const bool knows_a_gpu = std::ranges::any_of(gpus, [&](const PhysicalGpu& gpu) {
    int supported = 1;
    if (gpu.major > 0) cupti.compute_capability_supported(gpu.major, gpu.minor, &supported);
    return supported != 0;
  });
  if (!gpus.empty() && !knows_a_gpu) {
    return answer("unusable", fmt::format("it does not support the {} (compute capability {}.{})",
                                          gpus[0].name, gpus[0].major, gpus[0].minor));
  }
  return answer("usable", std::to_string(version));
}

}  // namespace kernwire::helper

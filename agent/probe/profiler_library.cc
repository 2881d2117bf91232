#include "agent/probe/profiler_library.h"

#include <dlfcn.h>

#include <array>
#include <climits>
#include <cstdlib>

namespace kernwire::probe {
namespace {

constexpr int kLoadFlags = RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE;

// CUPTI loads these libraries by bare name, and a wheel's CUPTI does not look in its own folder.
void load_companions(const std::string& cupti) {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(cupti.c_str(), resolved.data()) == nullptr) return;
  const std::string_view path = resolved.data();
  for (const char* name : {"libnvperf_host.so", "libnvperf_target.so"}) {
    dlopen((std::string(path.substr(0, path.rfind('/') + 1)) + name).c_str(), kLoadFlags);
  }
}

void require_support(const calls::DeviceSupported& device) {
  // A cut-down card, from 13.3 on, lacks only some metrics.
  if (device.overall == calls::kSupported || device.overall == calls::kLimited) return;
  if (device.virtual_gpu == calls::kDisabled) {
    throw ProfilerFailure(CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES,
                          "profiling is switched off for this virtual GPU");
  }
  std::string what = "this GPU";
  for (const auto& [support, text] :
       {std::pair(device.architecture, "a GPU of this architecture"),
        {device.sli, "GPUs in SLI"},
        {device.virtual_gpu, "this virtual GPU"},
        {device.confidential_computing, "a GPU in confidential computing mode"},
        {device.mining_card, "a mining card"},
        {device.wsl, "this version of WSL"}}) {
    if (support == calls::kUnsupported) what = text;
  }
  // If we don't know this verdict, go on: the calls that follow will show whether counters work.
  if (device.overall != calls::kUnsupported && device.overall != calls::kDisabled) return;
  throw ProfilerFailure(CUPTI_ERROR_NOT_SUPPORTED, "CUPTI has no counters for " + what);
}

}  // namespace

ProfilerLibrary::ProfilerLibrary(const std::string& path) {
  void* library = dlopen(path.c_str(), kLoadFlags);
  if (library == nullptr) throw ProfilerFailure(CUPTI_ERROR_UNKNOWN, dlerror());
  const auto find = [&](const char* name) {
    void* function = dlsym(library, name);
    if (function != nullptr) return function;
    throw ProfilerFailure(CUPTI_ERROR_API_NOT_IMPLEMENTED, path + " has no range profiler");
  };
  const auto bind = [&](const char* name) {
    functions_[name] = reinterpret_cast<CUptiResult (*)(void*)>(find(name));
  };
  std::apply([&]<typename... Call>(const Call&...) { (bind(Call::kName), ...); }, calls::All{});
  get_result_string_ = reinterpret_cast<decltype(get_result_string_)>(find("cuptiGetResultString"));
  load_companions(path);
}

ProfilerFailure ProfilerLibrary::failure(CUptiResult result, const char* call) const {
  const char* name = nullptr;
  const bool known = get_result_string_(result, &name) == CUPTI_SUCCESS && name != nullptr;
  return {result,
          std::string(call) + " returned " + (known ? name : "error " + std::to_string(result))};
}

std::vector<std::string> ProfilerLibrary::chips() const {
  const auto known = (*this)(calls::GetChips{});
  return {known.chips, known.chips + known.count};
}

std::string ProfilerLibrary::chip_of(CUdevice device) const {
  (*this)(calls::Initialize{});
  // This check is only advice. If it fails, a later call that matters will fail too.
  calls::DeviceSupported support{.device = device};
  if (attempt(support) == CUPTI_SUCCESS) require_support(support);
  const char* chip = (*this)(calls::GetChipName{.device = static_cast<size_t>(device)}).chip;
  if (chip != nullptr) return chip;
  throw ProfilerFailure(CUPTI_ERROR_NOT_SUPPORTED, "CUPTI does not know this GPU's chip");
}

}  // namespace kernwire::probe

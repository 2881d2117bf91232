#include "agent/probe/instruments/counters/memory_sharing.h"

#include <algorithm>

#include "agent/probe/cupti_api.h"
#include "agent/probe/driver.h"

namespace kernwire::probe {
namespace {

// The other kinds are the host's memory and managed memory.
bool is_host_visible(const CUmemLocation& location, CUmemAllocationType type) {
  return location.type != CU_MEM_LOCATION_TYPE_DEVICE || type != CU_MEM_ALLOCATION_TYPE_PINNED;
}

bool creates_host_memory(const void* parameters) {
  const CUmemAllocationProp& wanted = *static_cast<const cuMemCreate_params*>(parameters)->prop;
  return is_host_visible(wanted.location, wanted.type);
}

bool creates_host_pool(const void* parameters) {
  const CUmemPoolProps& wanted = *static_cast<const cuMemPoolCreate_params*>(parameters)->poolProps;
  return is_host_visible(wanted.location, wanted.allocType);
}

bool gets_host_pool(const void* parameters) {
  struct Parameters {  // newer than 12.1's headers
    CUmemoryPool* pool;
    CUmemLocation* location;
    CUmemAllocationType type;
  };
  const auto& call = *static_cast<const Parameters*>(parameters);
  return is_host_visible(*call.location, call.type);
}

// A __managed__ variable comes with its module, and the host needs this call for its address.
bool finds_managed_variable(const void* parameters) {
  const CUdeviceptr* address = static_cast<const cuModuleGetGlobal_v2_params*>(parameters)->dptr;
  return address != nullptr && is_managed(*address);
}

using enum Sharing;
constexpr SharingCall kSharingCalls[] = {
    // Under unified addressing, the GPU can reach all pinned memory, whatever its flags.
    {"cuMemAllocHost", kHostMemory},
    {"cuMemHostAlloc", kHostMemory},
    {"cuMemHostRegister", kHostMemory},
    {"cuMemCreate", kHostMemory, creates_host_memory},
    {"cuMemPoolCreate", kHostMemory, creates_host_pool},
    {"cuMemGetDefaultMemPool", kHostMemory, gets_host_pool},
    {"cuMemGetMemPool", kHostMemory, gets_host_pool},

    {"cuMemAllocManaged", kManagedMemory},
    {"cuLibraryGetManaged", kManagedMemory},
    {"cuModuleGetGlobal_v2", kManagedMemory, finds_managed_variable},
    // These are the only sign of a program that hands ordinary host memory to its kernels.
    {"cuMemAdvise", kManagedMemory},
    {"cuMemPrefetch", kManagedMemory},

    {"cuIpcGetMemHandle", kOtherProcess},
    {"cuIpcOpenMemHandle", kOtherProcess},
    {"cuMemExport", kOtherProcess},
    {"cuMemImport", kOtherProcess},
    {"cuMemPoolExport", kOtherProcess},
    {"cuMemPoolImport", kOtherProcess},

    // Any other way to a peer's memory takes a call on that GPU, which LaunchMeter sees.
    {"cuCtxEnablePeerAccess", kOtherGpu},
    {"cuMulticastBind", kOtherGpu},

    {"cuImportExternalMemory", kOtherDevice},
    {"cuGraphicsMapResources", kOtherDevice},
    {"cuGLMapBufferObject", kOtherDevice},
    {"cuEGLStream", kOtherDevice},
    // What GPUDirect RDMA does to memory that it hands to a network card or a disk.
    {"cuMemGetHandleForAddressRange", kOtherDevice},
    {"cuPointerSetAttribute", kOtherDevice}};

}  // namespace

const SharingCall* find_sharing_call(std::string_view name) {
  const auto* found = std::ranges::find_if(kSharingCalls, [name](const SharingCall& call) {
    return name.starts_with(call.name_prefix);
  });
  return found == std::end(kSharingCalls) ? nullptr : found;
}

}  // namespace kernwire::probe

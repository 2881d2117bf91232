// Driver entry points: green contexts. Each is played as a marked context of its own, behind both
// kinds of handle, and its share of the multiprocessors changes no timing.
#include "tests/simulated_gpu/common/hardware.h"
#include "tests/simulated_gpu/cuda/driver.h"

#if CUDA_VERSION >= 12050

using namespace simulated_gpu;

namespace {

CUcontext context_of(CUgreenCtx green) {
  CUctx_st& context = LockedGpu()->context(reinterpret_cast<CUcontext>(green));
  require(context.info.is_green, CUDA_ERROR_INVALID_CONTEXT);
  return &context;
}

void require_success(CUresult result) {
  require(result == CUDA_SUCCESS, result);
}

CUdevResource multiprocessors(unsigned count) {
  CUdevResource resource{};
  resource.type = CU_DEV_RESOURCE_TYPE_SM;
  resource.sm.smCount = count;
  return resource;
}

}  // namespace

extern "C" {

CUresult cuDeviceGetDevResource(CUdevice device, CUdevResource* resource, CUdevResourceType type) {
  return entry(__func__, [&] {
    require_device(device);
    require(type == CU_DEV_RESOURCE_TYPE_SM, CUDA_ERROR_INVALID_RESOURCE_TYPE);
    out(resource) = multiprocessors(device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  });
}

// Makes one group, however many were asked for.
CUresult cuDevSmResourceSplitByCount(CUdevResource* groups, unsigned* count,
                                     const CUdevResource* whole, CUdevResource* rest,
                                     unsigned /*flags*/, unsigned least) {
  return entry(__func__, [&] {
    require(least <= out(whole).sm.smCount, CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION);
    out(count) = 1;
    if (groups != nullptr) *groups = multiprocessors(least);
    if (rest != nullptr) *rest = multiprocessors(whole->sm.smCount - least);
  });
}

CUresult cuDevResourceGenerateDesc(CUdevResourceDesc* description, CUdevResource* resources,
                                   unsigned count) {
  return entry(__func__, [&] {
    require(resources != nullptr && count > 0);
    out(description) = reinterpret_cast<CUdevResourceDesc>(resources);
  });
}

CUresult cuGreenCtxCreate(CUgreenCtx* green, CUdevResourceDesc description, CUdevice device,
                          unsigned flags) {
  return entry(__func__, [&] {
    require(green != nullptr && description != nullptr && flags == CU_GREEN_CTX_DEFAULT_STREAM);
    CUcontext context = nullptr;
    require_success(cuCtxCreate_v4(&context, nullptr, 0, device));
    pop_context();
    LockedGpu()->context(context).info.is_green = true;
    *green = reinterpret_cast<CUgreenCtx>(context);
  });
}

CUresult cuGreenCtxDestroy(CUgreenCtx green) {
  return entry(__func__, [&] { require_success(cuCtxDestroy(context_of(green))); });
}

CUresult cuCtxFromGreenCtx(CUcontext* context, CUgreenCtx green) {
  return entry(__func__, [&] { out(context) = context_of(green); });
}

CUresult cuGreenCtxStreamCreate(CUstream* stream, CUgreenCtx green, unsigned flags,
                                int /*priority*/) {
  return entry(__func__, [&] {
    require(flags == CU_STREAM_NON_BLOCKING);
    push_context(context_of(green));
    const CUresult result = cuStreamCreate(stream, flags);
    pop_context();
    require_success(result);
  });
}

CUresult cuStreamGetGreenCtx(CUstream stream, CUgreenCtx* green) {
  return entry(__func__, [&] {
    const LockedGpu gpu;
    CUcontext context = gpu->stream(stream).context;
    out(green) = context->info.is_green ? reinterpret_cast<CUgreenCtx>(context) : nullptr;
  });
}

}  // extern "C"

#endif

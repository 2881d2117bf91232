#include "tests/simulated_gpu/cuda/gpu.h"

#include <sys/mman.h>

namespace simulated_gpu {
namespace {

// Has no destructor, since exit handlers call CUDA after thread-local objects are destroyed.
struct ContextStack {
  std::array<CUcontext, 64> entries;
  size_t depth;
};

thread_local ContextStack context_stack;
std::mutex gpu_mutex;

}  // namespace

LockedGpu::LockedGpu() : lock_(gpu_mutex) {
  static auto* const kGpu = new Gpu;
  gpu_ = kGpu;
}

void push_context(CUcontext context) {
  require(context_stack.depth < context_stack.entries.size(), CUDA_ERROR_OUT_OF_MEMORY);
  context_stack.entries[context_stack.depth++] = context;
}

CUcontext pop_context() {
  return context_stack.depth == 0 ? nullptr : context_stack.entries[--context_stack.depth];
}

CUcontext current_context() {
  return context_stack.depth == 0 ? nullptr : context_stack.entries[context_stack.depth - 1];
}

CUctx_st& Gpu::context() const {
  return context(current_context());
}

CUctx_st& Gpu::context(CUcontext handle) const {
  CUctx_st& found = contexts.get(handle, CUDA_ERROR_INVALID_CONTEXT);
  require(found.active, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return found;
}

CUstream_st& Gpu::stream(CUstream handle, CUcontext owner) {
  if (handle != nullptr && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
    return streams.get(handle);
  }
  CUctx_st& parent = owner == nullptr ? context() : context(owner);
  if (handle != CU_STREAM_PER_THREAD) return *parent.null_stream;
  CUstream& own = parent.per_thread_streams[std::this_thread::get_id()];
  if (own == nullptr) own = create_stream(parent, true);
  return *own;
}

CUstream Gpu::create_stream(CUctx_st& context, bool blocking) {
  CUstream stream = streams.create();
  stream->context = &context;
  stream->id = ++last_stream_id;
  stream->blocking = blocking;
  return stream;
}

void Gpu::free_allocation(CUdeviceptr address) {
  const Allocation allocation = allocations.extract(address).mapped();
  if (allocation.place.kind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE) {
    allocated_bytes[allocation.place.device] -= allocation.bytes;
  }
  if (allocation.owned) munmap(reinterpret_cast<void*>(address), allocation.bytes);
}

}  // namespace simulated_gpu

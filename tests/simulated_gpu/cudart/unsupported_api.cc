// Runtime entry points that PyTorch links against, and that the simulated GPU can't serve.
#include "tests/simulated_gpu/cudart/runtime.h"

using namespace simulated_gpu;

// No argument is read, so one signature serves all.
#define UNSUPPORTED(name)                                             \
  extern "C" cudaError_t unsupported_##name() __asm__(#name);         \
  cudaError_t unsupported_##name() {                                  \
    return device_entry(#name, [] { return cudaErrorNotSupported; }); \
  }

UNSUPPORTED(cudaDeviceGetDefaultMemPool)
UNSUPPORTED(cudaDeviceGetPCIBusId)
UNSUPPORTED(cudaFreeAsync)
UNSUPPORTED(cudaGetDriverEntryPoint)
UNSUPPORTED(cudaGetSymbolAddress)
UNSUPPORTED(cudaGraphDebugDotPrint)
UNSUPPORTED(cudaGraphNodeGetDependencies)
UNSUPPORTED(cudaIpcCloseMemHandle)
UNSUPPORTED(cudaIpcGetEventHandle)
UNSUPPORTED(cudaIpcGetMemHandle)
UNSUPPORTED(cudaIpcOpenEventHandle)
UNSUPPORTED(cudaIpcOpenMemHandle)
UNSUPPORTED(cudaLaunchHostFunc)
UNSUPPORTED(cudaLaunchKernelExC)
UNSUPPORTED(cudaMallocAsync)
UNSUPPORTED(cudaMemPoolGetAttribute)
UNSUPPORTED(cudaMemPoolSetAccess)
UNSUPPORTED(cudaMemPoolSetAttribute)
UNSUPPORTED(cudaMemPoolTrimTo)
UNSUPPORTED(cudaMemcpyToSymbol)
UNSUPPORTED(cudaStreamAddCallback)
UNSUPPORTED(cudaStreamGetPriority)

// The part of cuBLAS that PyTorch's matrix products use. It is preloaded beside the real library,
// which serves the rest. Each product launches one kernel, and computes nothing.
// A toolkit may lack cuBLAS's headers, so arguments that are not read have plain types.
#include <cuda.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace {

enum Status { kSuccess = 0, kExecutionFailed = 13 };

struct Handle {
  CUstream stream = nullptr;
  int math_mode = 0;
};

// cublasLtMatmulHeuristicResult_t
struct Heuristic {
  uint64_t algorithm[8];
  size_t workspace_bytes;
  int status;
  float waves;
  int reserved[4];
};

// Through the driver, as the real library does for many of its kernels.
Status launch(const char* name, CUstream stream, int rows, int columns) {
  const auto tiles = [](int size) { return std::max(1, (size + 127) / 128); };
  static CUmodule module = nullptr;
  static const CUresult kLoaded = cuModuleLoadData(&module, "");
  CUfunction kernel = nullptr;
  const bool failed = kLoaded || cuModuleGetFunction(&kernel, module, name) ||
                      cuLaunchKernel(kernel, tiles(rows), tiles(columns), 1, 256, 1, 1, 0, stream,
                                     nullptr, nullptr);
  return failed ? kExecutionFailed : kSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter)
extern "C" {

Status cublasCreate_v2(Handle** handle) {
  *handle = new Handle;
  return kSuccess;
}

Status cublasDestroy_v2(Handle* handle) {
  delete handle;
  return kSuccess;
}

Status cublasSetStream_v2(Handle* handle, CUstream stream) {
  handle->stream = stream;
  return kSuccess;
}

Status cublasSetMathMode(Handle* handle, int mode) {
  handle->math_mode = mode;
  return kSuccess;
}

Status cublasGetMathMode(Handle* handle, int* mode) {
  *mode = handle->math_mode;
  return kSuccess;
}

Status cublasSetWorkspace_v2(Handle*, void*, size_t) {
  return kSuccess;
}

// The arguments after the sizes are left out.

Status cublasSgemm_v2(Handle* handle, int, int, int rows, int columns) {
  return launch("simulated_sgemm", handle->stream, rows, columns);
}

Status cublasGemmEx(Handle* handle, int, int, int rows, int columns) {
  return launch("simulated_gemm", handle->stream, rows, columns);
}

Status cublasSgemmStridedBatched(Handle* handle, int, int, int rows, int columns) {
  return launch("simulated_batched_sgemm", handle->stream, rows, columns);
}

Status cublasGemmStridedBatchedEx(Handle* handle, int, int, int rows, int columns) {
  return launch("simulated_batched_gemm", handle->stream, rows, columns);
}

Status cublasLtMatmulAlgoGetHeuristic(void*, void*, void*, void*, void*, void*, void*, int,
                                      Heuristic* results, int* count) {
  results[0] = {};
  *count = 1;
  return kSuccess;
}

// Its sizes are inside the real library's descriptors.
Status cublasLtMatmul(void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*,
                      void*, void*, void*, size_t, CUstream stream) {
  return launch("simulated_lt_gemm", stream, 1, 1);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming, readability-named-parameter)

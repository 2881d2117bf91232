// CHECK(call) ends the program if a CUDA driver call fails.
#pragma once

#include <cuda.h>

#include <cstdio>
#include <cstdlib>

#define CHECK(call) check_driver((call), #call)

inline void check_driver(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  const char* text = nullptr;
  cuGetErrorString(result, &text);
  std::fprintf(stderr, "%s failed: %s\n", call, text == nullptr ? "unknown error" : text);
  std::exit(1);
}

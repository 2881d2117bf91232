#pragma once

#include "tests/simulated_gpu/cupti/version.h"

// Exports `function` as `name`, through an indirect function whose resolver gives null when an
// earlier release is being played, so that dlsym does not find it.
#define SIMULATED_CUPTI_SINCE(release, name, function)          \
  extern "C" decltype(&(function)) resolve_##name() {           \
    return cupti_version() >= (release) ? (function) : nullptr; \
  }                                                             \
  extern "C" decltype(function) optional_##name __asm__(#name)  \
      __attribute__((ifunc("resolve_" #name)))

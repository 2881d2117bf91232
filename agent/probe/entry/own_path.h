#pragma once

#include <dlfcn.h>

namespace kernwire::probe {

// The path of libkernwire-entry.so, as it was given to the loader.
inline const char* own_path() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&own_path), &library);
  return library.dli_fname;
}

}  // namespace kernwire::probe

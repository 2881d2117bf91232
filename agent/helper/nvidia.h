#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <string>
#include <vector>

namespace kernwire::helper {

// One of NVIDIA's libraries, whose functions all return 0 for success.
class Library {
 public:
  static constexpr int kMissing = -1;

  explicit Library(const char* name)
      : handle_(dlopen(name, RTLD_LAZY)), error_(handle_ == nullptr ? dlerror() : "") {}

  // Why it could not be loaded, or nothing.
  const std::string& error() const { return error_; }

  template <typename... Arguments>
  int call(const char* name, Arguments... arguments) const {
    void* function = handle_ != nullptr ? dlsym(handle_, name) : nullptr;
    if (function == nullptr) return kMissing;
    return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  }

 private:
  void* handle_;
  std::string error_;
};

struct DriverState {
  std::string verdict;  // as check_driver() prints it
  std::string detail;
};
DriverState initialise_driver(const Library& cuda);
std::string cuda_error_name(const Library& cuda, int error);

}  // namespace kernwire::helper

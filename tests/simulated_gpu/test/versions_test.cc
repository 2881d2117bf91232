#include <dlfcn.h>

#include <array>

#include "tests/simulated_gpu/test/harness.h"

namespace simulated_gpu {
namespace {

template <typename Function>
Function* find(void* library, Function& /*like*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

// The distance between two records of a kind, or 0 if the library does not know the kind.
size_t stride_of(CUpti_ActivityKind kind,
                 decltype(&cuptiActivityGetNextRecord) next = cuptiActivityGetNextRecord) {
  alignas(8) std::array<CUpti_ActivityKind, 256> words;
  words.fill(kind);
  auto* buffer = reinterpret_cast<uint8_t*>(words.data());
  CUpti_Activity* record = nullptr;
  for (int i = 0; i < 2; ++i) {
    if (next(buffer, sizeof(words), &record) != CUPTI_SUCCESS) return 0;
  }
  return reinterpret_cast<uint8_t*>(record) - buffer;
}

Environment playing(uint32_t version) {
  return {{"SIMULATED_GPU_CUPTI_VERSION", std::to_string(version)}};
}

TEST(SimulatedVersions, EachReleaseHasItsStridesAndExports) {
  struct Release {
    uint32_t version;
    size_t kernel, copy, synchronization, memory, device, context;
  };
  for (const Release& release : {Release{18, 208, 88, 40, 120, 176, 16},
                                 {20, 208, 88, 40, 120, 184, 16},
                                 {22, 208, 88, 40, 120, 184, 24},
                                 {24, 208, 88, 40, 128, 184, 32},
                                 {26, 208, 96, 56, 128, 184, 32},
                                 {28, 208, 96, 56, 128, 184, 32},
                                 {130001, 216, 96, 56, 128, 184, 32},
                                 {130101, 224, 96, 56, 128, 184, 40},
                                 {130200, 224, 96, 56, 128, 192, 40},
                                 {130300, 224, 96, 56, 128, 192, 40},
                                 {130402, 224, 96, 56, 128, 192, 40}}) {
    isolated(playing(release.version), [&] {
      uint32_t version = 0;
      EXPECT_OK(cuptiGetVersion(&version));
      EXPECT_EQ(version, release.version);
      EXPECT_EQ(stride_of(CUPTI_ACTIVITY_KIND_MEMCPY), release.copy);
      EXPECT_EQ(stride_of(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION), release.synchronization);
      EXPECT_EQ(stride_of(CUPTI_ACTIVITY_KIND_MEMORY2), release.memory);
      EXPECT_EQ(stride_of(CUPTI_ACTIVITY_KIND_DEVICE), release.device);
      EXPECT_EQ(stride_of(CUPTI_ACTIVITY_KIND_CONTEXT), release.context);

      const auto exports = [](const char* name) { return dlsym(RTLD_DEFAULT, name) != nullptr; };
      EXPECT_EQ(exports("cuptiGetErrorMessage"), version >= 20);
      EXPECT_EQ(exports("cuptiActivityEnableRuntimeApi"), version >= 24);
      EXPECT_EQ(exports("cuptiSubscribe_v2"), version >= 130001);

      start_client({kKernelKind});
      use_device();
      run_kernels(2);
      EXPECT_EQ(raw_records(kKernelKind).at(0).size(), release.kernel);
    });
  }
}

TEST(SimulatedVersions, Cupti13NeedsADriverOf13) {
  for (const uint32_t version : {28, 130001}) {
    Environment environment = playing(version);
    environment["SIMULATED_GPU_DRIVER_VERSION"] = "12080";
    isolated(environment, [&] {
      EXPECT_EQ(cuptiActivityEnable(kKernelKind),
                version == 28 ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_INITIALIZED);
    });
  }
}

TEST(SimulatedVersions, StridesAndNamesMatchTheRealLibrary) {
  if (std::string(REAL_CUPTI).empty()) GTEST_SKIP() << "The toolkit has no libcupti.";
  if (CUPTI_API_VERSION >= 130200) GTEST_SKIP() << "CUPTI 13.2 crashes without a real driver.";
  // 12.3, 12.5 and 12.7 are not played.
  if (CUPTI_API_VERSION < 28 && CUPTI_API_VERSION % 2 == 1) GTEST_SKIP() << "Not a played release.";
  constexpr uint32_t kVersion =
      CUPTI_API_VERSION < 130000 ? CUPTI_API_VERSION : CUPTI_API_VERSION / 100 * 100 + 1;
  isolated(playing(kVersion), [] {
    void* real = dlopen(REAL_CUPTI, RTLD_NOW | RTLD_LOCAL);
    ASSERT_NE(real, nullptr) << dlerror();
    const auto real_next = find(real, cuptiActivityGetNextRecord, "cuptiActivityGetNextRecord");
    const auto real_name = find(real, cuptiGetCallbackName, "cuptiGetCallbackName");
    const auto real_result = find(real, cuptiGetResultString, "cuptiGetResultString");
    ASSERT_NE(real_next, &cuptiActivityGetNextRecord);

    int compared = 0;
    for (uint32_t value = 1; value < CUPTI_ACTIVITY_KIND_COUNT; ++value) {
      const auto kind = static_cast<CUpti_ActivityKind>(value);
      if (stride_of(kind) == 0) continue;
      EXPECT_EQ(stride_of(kind), stride_of(kind, real_next)) << "kind " << value;
      ++compared;
    }
    EXPECT_GE(compared, 15);

    const char* ours = nullptr;
    const char* theirs = nullptr;
    for (const auto domain : {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API}) {
      for (uint32_t id = 0; id < 1000; ++id) {
        EXPECT_EQ(cuptiGetCallbackName(domain, id, &ours), real_name(domain, id, &theirs));
        EXPECT_STREQ(ours, theirs);
      }
    }
    for (const int value : {0, 2, 15, 26, 35, 39, 999}) {
      const auto result = static_cast<CUptiResult>(value);
      EXPECT_EQ(cuptiGetResultString(result, &ours), real_result(result, &theirs));
      EXPECT_STREQ(ours, theirs);
    }
  });
}

}  // namespace
}  // namespace simulated_gpu

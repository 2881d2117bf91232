#include "tests/simulated_gpu/test/harness.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>
#include <utility>

namespace simulated_gpu {
namespace {

struct Client {
  std::mutex mutex;
  BufferPolicy policy;
  std::set<uint8_t*> lent;
  size_t foreign = 0;
  std::map<CUpti_ActivityKind, std::vector<std::vector<uint8_t>>> records;
} client;

void request(uint8_t** buffer, size_t* size, size_t* max_records) {
  const std::lock_guard lock(client.mutex);
  *size = client.policy.bytes;
  *max_records = client.policy.max_records;
  *buffer = nullptr;
  if (*size == 0) return;
  *buffer = new uint8_t[*size];
  std::memset(*buffer, client.policy.fill, *size);
  client.lent.insert(*buffer);
}

void complete(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
              size_t used) {
  if (client.policy.on_complete) client.policy.on_complete();
  const std::lock_guard lock(client.mutex);
  if (client.lent.erase(buffer) == 0) {
    ++client.foreign;
    return;
  }
  CUpti_Activity* record = nullptr;
  bool more = cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;
  while (more) {
    const CUpti_ActivityKind kind = record->kind;
    auto* start = reinterpret_cast<uint8_t*>(record);
    more = cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;
    client.records[kind].emplace_back(start,
                                      more ? reinterpret_cast<uint8_t*>(record) : buffer + used);
  }
  delete[] buffer;
}

}  // namespace

int signal_from(const Environment& environment, const std::function<void()>& scenario) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core_file{0, 0};
    setrlimit(RLIMIT_CORE, &no_core_file);
    unsetenv("CUDA_VISIBLE_DEVICES");
    for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
    alarm(30);
    scenario();
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  if (WIFSIGNALED(status)) return WTERMSIG(status);
  EXPECT_EQ(WEXITSTATUS(status), 0) << "with " << testing::PrintToString(environment);
  return 0;
}

void isolated(const Environment& environment, const std::function<void()>& scenario) {
  EXPECT_EQ(signal_from(environment, scenario), 0);
}

void start_client(std::initializer_list<CUpti_ActivityKind> kinds, BufferPolicy policy) {
  client.policy = std::move(policy);
  EXPECT_OK(cuptiActivityRegisterCallbacks(request, complete));
  for (const auto kind : kinds) EXPECT_OK(cuptiActivityEnable(kind));
}

std::vector<std::vector<uint8_t>> raw_records(CUpti_ActivityKind kind) {
  const std::lock_guard lock(client.mutex);
  return client.records[kind];
}

size_t foreign_buffers() {
  const std::lock_guard lock(client.mutex);
  return client.foreign;
}

size_t unreturned_buffers() {
  const std::lock_guard lock(client.mutex);
  return client.lent.size();
}

CUcontext use_device(CUdevice device) {
  CUcontext context = nullptr;
  EXPECT_OK(cuInit(0));
  EXPECT_OK(cuDevicePrimaryCtxRetain(&context, device));
  EXPECT_OK(cuCtxSetCurrent(context));
  return context;
}

CUstream new_stream() {
  CUstream stream = nullptr;
  EXPECT_OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  return stream;
}

void spin(uint64_t duration_ns, CUstream stream) {
  static CUfunction function = [] {
    CUmodule module = nullptr;
    CUfunction found = nullptr;
    EXPECT_OK(cuModuleLoadData(&module, "any text"));
    EXPECT_OK(cuModuleGetFunction(&found, module, "spin"));
    return found;
  }();
  void* arguments[] = {&duration_ns};
  EXPECT_OK(cuLaunchKernel(function, 2, 3, 4, 32, 2, 1, 128, stream, arguments, nullptr));
}

void run_kernels(int count) {
  for (int i = 0; i < count; ++i) spin(5000);
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_OK(cuptiActivityFlushAll(0));
}

}  // namespace simulated_gpu

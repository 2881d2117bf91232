#include "common/rpc/grpc_threads.h"

#include <grpc/support/cpu.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <thread>

#include "common/os/error.h"
#include "common/os/resource_limits.h"
#include "common/rpc/all_signals_blocked.h"

namespace kernwire {
namespace {

// Beside its pool, it has two executors and the threads of two kinds of timer.
constexpr int64_t kOtherThreads = 5;
// With none to poll with, gRPC aborts.
constexpr int64_t kFiles = 6;

// Returns why it failed, if it did.
std::string start() {
  const AllSignalsBlocked blocked;
  // gRPC stops its threads with its last channel. This one never connects, and is never freed.
  [[maybe_unused]] static const auto* const volatile keeper =
      new std::shared_ptr(grpc::CreateChannel("unix:/", grpc::InsecureChannelCredentials()));
  try {
    // If one more thread can start, gRPC's threads could start too.
    std::thread([] {}).join();
    return {};
  } catch (const std::exception& error) {
    return "cannot start a thread: " + explain(error) + ".";
  }
}

}  // namespace

int64_t grpc_thread_count() {
  return std::clamp<int64_t>(gpr_cpu_num_cores(), 2, 32) + kOtherThreads;
}

void start_grpc_threads() {
  static std::mutex mutex;
  static std::optional<std::string> failure;
  const std::lock_guard lock(mutex);
  if (!failure) {
    const std::string shortage = shortage_of({.tasks = grpc_thread_count() + 2, .files = kFiles});
    if (!shortage.empty()) throw Error(ErrorCode::kExhausted, shortage);
    failure = start();
  }
  if (!failure->empty()) throw Error(ErrorCode::kExhausted, *failure);
}

}  // namespace kernwire

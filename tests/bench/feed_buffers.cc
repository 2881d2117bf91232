#include "tests/bench/feed_buffers.h"

#include <dlfcn.h>

#include <cstdlib>

#include "tests/bench/feed_spies.h"

namespace feeding {

int64_t now_ns(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

void sleep_until(clockid_t clock, int64_t time) {
  const timespec until{time / kSecond, time % kSecond};
  clock_nanosleep(clock, TIMER_ABSTIME, &until, nullptr);
}

bool inject_probe() {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  void* probe = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr;
  if (probe != nullptr) reinterpret_cast<int (*)()>(dlsym(probe, "InitializeInjection"))();
  return client.complete != nullptr;
}

// CUPTI does this on a launching thread.
void Buffers::request() {
  const int64_t before = allocations;
  size_t most_records = 0;
  client.request(&buffer_, &size_, &most_records);
  allocations_ += allocations - before;
}

void Buffers::hand_over() {
  if (buffer_ == nullptr) return;
  before_hand_over_();
  const int64_t before = now_ns(CLOCK_THREAD_CPUTIME_ID);
  client.complete(nullptr, 0, buffer_, size_, used_);
  probe_ns_ += now_ns(CLOCK_THREAD_CPUTIME_ID) - before;
  buffer_ = nullptr;
  size_ = used_ = 0;
}

}  // namespace feeding

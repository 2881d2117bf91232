#include "tests/simulated_gpu/cupti/buffers.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

#include "tests/simulated_gpu/common/clock.h"
#include "tests/simulated_gpu/common/settings.h"
#include "tests/simulated_gpu/cupti/callback_scope.h"
#include "tests/simulated_gpu/cupti/client_clock.h"
#include "tests/simulated_gpu/cupti/cupti_clock.h"
#include "tests/simulated_gpu/cupti/records.h"
#include "tests/simulated_gpu/cupti/version.h"

namespace simulated_gpu {
namespace {

// Long enough for a busy program to fill several buffers, which then complete newest first.
constexpr std::chrono::milliseconds kWorkerDelay(4);

bool is_zeroed(const uint8_t* data, size_t size) {
  return data[0] == 0 && std::memcmp(data, data + 1, size - 1) == 0;
}

}  // namespace

Buffers::Buffers() : per_thread(cupti_version() >= kCupti13_0) {}

Buffers::Client Buffers::set_client(Client client) {
  const std::lock_guard lock(mutex_);
  return std::exchange(client_, client);
}

void Buffers::append(const void* record, size_t size, uint64_t finished_at) {
  CUpti_ActivityKind kind{};
  std::memcpy(&kind, record, sizeof(kind));
  const size_t stride = record_stride(kind);

  const std::lock_guard lock(mutex_);
  if (settings().faults.spare_buffer && spare_.data == nullptr) request(spare_, stride);
  Buffer& buffer = open_[per_thread ? pthread_self() : pthread_t{}];
  if (buffer.capacity - buffer.used < stride) {
    close(buffer);
    if (!request(buffer, stride)) {
      ++dropped;
      return;
    }
  }
  std::memcpy(buffer.data + buffer.used, record, std::min(size, stride));
  use_client_clock(reinterpret_cast<CUpti_Activity*>(buffer.data + buffer.used));
  buffer.used += stride;
  buffer.pinned_until = std::max(buffer.pinned_until, finished_at);
  if (--buffer.records_left == 0 || buffer.used == buffer.capacity) close(buffer);
}

bool Buffers::request(Buffer& buffer, size_t stride) {
  if (client_.request == nullptr) return false;
  if (!std::exchange(has_lent_, true)) start_worker();
  Buffer fresh;
  {
    const CallbackScope scope(Callback::kBuffer);
    client_.request(&fresh.data, &fresh.capacity, &fresh.records_left);
  }
  if (fresh.data == nullptr || fresh.capacity == 0) {
    if (cupti_version() < kCupti12_9) die("a declined buffer crashes CUPTI before 12.9");
    return false;
  }
  if (reinterpret_cast<uintptr_t>(fresh.data) % 8 != 0) die("a buffer is not aligned to 8 bytes");
  if (!client_zeroes) {
    std::memset(fresh.data, 0, fresh.capacity);
  } else if (!is_zeroed(fresh.data, fresh.capacity)) {
    die("a buffer is dirty although ZEROED_OUT_ACTIVITY_BUFFER is set");
  }
  if (fresh.records_left == 0) fresh.records_left = SIZE_MAX;
  buffer = fresh;
  return buffer.capacity >= stride;
}

void Buffers::close(Buffer& buffer) {
  if (buffer.data == nullptr) return;
  full_.push_back(std::exchange(buffer, {}));
  has_full_.notify_one();
}

void Buffers::complete(Selection selection) {
  const std::shared_lock completing(completing_);
  std::vector<Buffer> taken;
  std::unique_lock lock(mutex_);
  const uint64_t now = now_ns();
  const auto take = [&](const Buffer& buffer) {
    if (selection != Selection::kAll && buffer.pinned_until > now) return false;
    if (buffer.data != nullptr) taken.push_back(buffer);
    return true;
  };
  std::erase_if(full_, take);
  if (selection != Selection::kFull) {
    std::erase_if(open_, [&](const auto& entry) { return take(entry.second); });
  }
  const Client client = client_;
  lock.unlock();

  const CallbackScope scope(Callback::kBuffer);
  std::ranges::reverse(taken);
  for (const Buffer& buffer : taken) {
    for (size_t offset = 0; buffer.pinned_until > now && offset < buffer.used;) {
      auto* record = reinterpret_cast<CUpti_Activity*>(buffer.data + offset);
      erase_future_times(record, cupti_time(now));
      offset += record_stride(record->kind);
    }
    client.complete(nullptr, 0, buffer.data, buffer.capacity, buffer.used);
  }
}

bool Buffers::flush(bool forced) {
  complete(forced ? Selection::kAll : Selection::kFinished);
  const std::scoped_lock others_are_done(completing_);
  const std::lock_guard lock(mutex_);
  return client_.complete != nullptr;
}

// It inherits the signal mask of whichever thread needs the first buffer. Without it, only a flush
// completes buffers.
void Buffers::start_worker() {
  const auto body = [](void* self) -> void* {
    static_cast<Buffers*>(self)->run_worker();
    return nullptr;
  };
  if (pthread_t worker{}; pthread_create(&worker, nullptr, body, this) == 0) pthread_detach(worker);
}

bool Buffers::has_lent() {
  const std::lock_guard lock(mutex_);
  return has_lent_;
}

void Buffers::run_worker() {
  pthread_setname_np(pthread_self(), "cupti-worker");
  for (;;) {
    {
      std::unique_lock lock(mutex_);
      has_full_.wait(lock, [this] { return !full_.empty(); });
    }
    std::this_thread::sleep_for(kWorkerDelay);
    complete(Selection::kFull);
  }
}

}  // namespace simulated_gpu

#include "tests/simulated_gpu/cupti/rival.h"

#include <cstdlib>
#include <mutex>
#include <set>

namespace simulated_gpu {
namespace {

constexpr size_t kRivalBufferBytes = size_t{1} << 20;

struct Rival {
  std::mutex mutex;
  std::set<uint8_t*> own_buffers;
  Buffers::Client displaced;
};

Rival& rival() {
  static auto* const kRival = new Rival;
  return *kRival;
}

void request(uint8_t** buffer, size_t* size, size_t* max_records) {
  *buffer = static_cast<uint8_t*>(std::calloc(1, kRivalBufferBytes));
  *size = kRivalBufferBytes;
  *max_records = 0;
  const std::lock_guard lock(rival().mutex);
  rival().own_buffers.insert(*buffer);
}

void complete(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
              size_t /*used*/) {
  const std::lock_guard lock(rival().mutex);
  if (rival().own_buffers.erase(buffer) == 1) std::free(buffer);
}

}  // namespace

void start_rival(Buffers& buffers) {
  const Buffers::Client displaced = buffers.set_client({request, complete});
  buffers.flush(true);
  const std::lock_guard lock(rival().mutex);
  rival().displaced = displaced;
}

void stop_rival(Buffers& buffers) {
  std::unique_lock lock(rival().mutex);
  const Buffers::Client displaced = rival().displaced;
  lock.unlock();
  if (displaced.request != nullptr) buffers.set_client(displaced);
}

}  // namespace simulated_gpu

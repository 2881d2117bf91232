// The floor for overhead: a CUPTI client that asks for the probe's records and throws them away.
// CUDA_INJECTION64_PATH loads it, and KERNWIRE_CUPTI names the libcupti to use.
#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "agent/probe/buffer_pool.h"
#include "agent/probe/cupti_api.h"
#include "agent/probe/trace_level.h"

namespace {

using namespace kernwire::probe;

CuptiApi cupti;
std::atomic<size_t> received_bytes = 0;

void request(uint8_t** buffer, size_t* size, size_t* max_records) {
  *size = BufferPool::kBufferBytes;
  *buffer = static_cast<uint8_t*>(std::calloc(1, *size));
  *max_records = 0;
}

void complete(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t valid_bytes) {
  received_bytes += valid_bytes;
  std::free(buffer);
}

void finish() {
  cupti.flush_all(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  std::fprintf(stderr, "bare CUPTI client: received %zu bytes\n", received_bytes.load());
}

}  // namespace

extern "C" int InitializeInjection() {
  const char* path = std::getenv("KERNWIRE_CUPTI");
  const std::string fault = path != nullptr ? cupti.load(path) : "KERNWIRE_CUPTI is not set";
  if (!fault.empty()) {
    std::fprintf(stderr, "bare CUPTI client: %s\n", fault.c_str());
    return 1;
  }
  uint8_t zeroed = 1;
  size_t size = sizeof zeroed;
  cupti.set_attribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &zeroed);
  cupti.register_callbacks(request, complete);
  for (const CUpti_ActivityKind kind : kinds_traced_at(kStandardTrace, cupti)) cupti.enable(kind);
  switch_off_trivial_calls(cupti);
  std::atexit(finish);
  return 1;
}

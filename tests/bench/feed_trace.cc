// feed_trace PATTERN RECORDS RATE [LOG]: under `kernwire run`, repeats a real trace with jitter,
// and hands it to the probe in CUPTI's buffers, RATE records a second or, for 0, as fast as it can.
// The records keep the trace's own pace, so their times may run ahead of the clock. It prints its
// counts and the probe's cost. LOG gets the kernels so far, and the monotonic time, for each
// buffer.
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "tests/bench/feed_buffers.h"
#include "tests/bench/feed_pattern.h"
#include "tests/bench/feed_spies.h"

namespace feeding {
namespace {

class Feeder {
 public:
  Feeder(const Pattern& pattern, int64_t rate, const char* log)
      : pattern_(pattern), rate_(rate), warp_(pattern.period, now_ns(CLOCK_REALTIME), getpid()) {
    if (log != nullptr) log_.open(log);
    for (const std::string& name : pattern.names) names_.push_back(name.c_str());
    client.call_names = names_;
  }

  void feed(int64_t records) {
    for (; records_ < records; first_correlation_ += pattern_.correlations) {
      warp_.begin_next_repeat();
      for (const Event& event : pattern_.events) {
        if (records_ == records) break;
        add(event);
        ++records_, ++counts_.at(event.kind);
      }
    }
    buffers_.hand_over();
    const int64_t ended = now_ns(CLOCK_MONOTONIC);
    std::printf(
        "{\"kernels\": %ld, \"api_calls\": %ld, \"memcpys\": %ld, \"memsets\": %ld, \"ranges\": "
        "%ld, "
        "\"probe_ns\": %ld, \"allocations\": %ld, \"began_ns\": %ld, \"ended_ns\": %ld}\n",
        counts_[kKernel], counts_[kCall], counts_[kCopy], counts_[kMemset], counts_[kStep],
        buffers_.probe_ns(), buffers_.allocations_on_request(), began_, ended);
  }

 private:
  void before_hand_over() {
    if (rate_ > 0) sleep_until(CLOCK_MONOTONIC, began_ + records_ * kSecond / rate_);
    if (log_.is_open()) log_ << counts_[kKernel] << ' ' << now_ns(CLOCK_MONOTONIC) << '\n';
  }

  template <typename Activity>
  Activity& begin(CUpti_ActivityKind kind, const Event& event) {
    auto& record = buffers_.add<Activity>(kind);
    record.start = warp_(event.start);
    record.end = warp_(event.end);
    record.correlationId = first_correlation_ + event.correlation;
    if constexpr (requires { record.streamId; }) record.contextId = 1, record.streamId = event.lane;
    return record;
  }

  void add_kernel(const Event& event) {
    auto& kernel = begin<CUpti_ActivityKernel9>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, event);
    kernel.name = names_[event.name];
    kernel.registersPerThread = event.registers;
    kernel.staticSharedMemory = static_cast<int32_t>(event.bytes);
    kernel.gridX = event.grid[0], kernel.gridY = event.grid[1], kernel.gridZ = event.grid[2];
    kernel.blockX = event.block[0], kernel.blockY = event.block[1], kernel.blockZ = event.block[2];
  }

  void add(const Event& event) {
    if (event.kind == kKernel) {
      add_kernel(event);
    } else if (event.kind == kCall) {
      auto& call = begin<CUpti_ActivityAPI>(CUPTI_ACTIVITY_KIND_RUNTIME, event);
      call.cbid = kFirstCallId + event.name;
      call.threadId = event.lane;
    } else if (event.kind == kCopy) {
      auto& copy = begin<CUpti_ActivityMemcpy5>(CUPTI_ACTIVITY_KIND_MEMCPY, event);
      copy.copyKind = event.name;
      copy.bytes = event.bytes;
    } else if (event.kind == kMemset) {
      begin<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, event).bytes = event.bytes;
    } else {
      pretended_time = warp_(event.start);
      nvtxRangePushA("step");
      pretended_time = warp_(event.end);
      nvtxRangePop();
      pretended_time = 0;
    }
  }

  const Pattern& pattern_;
  const int64_t rate_;
  const int64_t began_ = now_ns(CLOCK_MONOTONIC);
  Warp warp_;
  std::ofstream log_;
  std::vector<const char*> names_;
  Buffers buffers_{[this] { before_hand_over(); }};
  uint32_t first_correlation_ = 0;
  std::array<int64_t, kKinds> counts_{};
  int64_t records_ = 0;
};

}  // namespace
}  // namespace feeding

int main(int argc, char** argv) {
  using namespace feeding;
  if (argc < 4 || !inject_probe()) {
    std::fputs("usage: kernwire run -- feed_trace PATTERN RECORDS RATE [LOG]\n", stderr);
    return 2;
  }
  const Pattern pattern(argv[1]);
  Feeder(pattern, std::stoll(argv[3]), argc > 4 ? argv[4] : nullptr).feed(std::stoll(argv[2]));
}

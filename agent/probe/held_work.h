#pragma once

#include <map>
#include <optional>
#include <vector>

#include "agent/probe/buffer_pool.h"
#include "agent/probe/cupti_api.h"
#include "agent/probe/link.h"

namespace kernwire::probe {

// Tells the agent of GPU work that has not finished. CUPTI holds back the whole buffer that has
// such a record, and a forced flush would lose its times for good. But the buffer is our memory, so
// this reads a copy and leaves it with CUPTI. Only the probe's thread uses it.
class HeldWork {
 public:
  HeldWork(Link& link, const CuptiApi& cupti, const BufferPool& pool)
      : link_(link), cupti_(cupti), pool_(pool) {}

  // Call it after each flush.
  void look();
  // For when CUPTI no longer fills our buffers in.
  void withdraw() { report({}); }

 private:
  struct Work {
    OpenWorkRecord record;
    const char* name = nullptr;
  };
  // By a record's place in its buffer. CUPTI's own times are not final while it holds them.
  using FirstSeen = std::vector<int64_t>;

  void read_copy(FirstSeen& first_seen, int64_t now, std::vector<Work>& found);
  void report(const std::vector<Work>& found);

  Link& link_;
  const CuptiApi& cupti_;
  const BufferPool& pool_;
  std::vector<uint8_t> copy_;
  std::map<uint64_t, FirstSeen> first_seen_;  // by the number of the buffer's loan
  uint64_t loans_at_last_look_ = 0;
  std::vector<OpenWorkRecord> reported_;
};

}  // namespace kernwire::probe

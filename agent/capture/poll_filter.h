#pragma once

#include <cstdint>
#include <functional>
#include <unordered_map>
#include <vector>

namespace kernwire::agent {

// CUPTI reports a poll, such as cudaEventQuery, with the same record as a wait for that event.
// Only the call tells them apart, and its record may come before or after. So this holds each such
// record until its call is known.
class PollFilter {
 public:
  using Keep = std::function<void()>;

  // Calls `keep`, now or later, unless the record turns out to be a poll.
  void add_sync(uint32_t correlation, Keep keep);
  void add_call(uint32_t correlation, bool is_poll);
  // Keeps the records whose call has still not been seen after a long wait. They are taken for
  // waits, since a poll returns at once.
  void settle(bool process_ended);

 private:
  struct Call {
    uint32_t correlation = 0;
    bool is_poll = false;
  };
  struct Held {
    int64_t since;
    Keep keep;
  };

  std::vector<Call> calls_;  // the latest, indexed by the low bits of the correlation
  std::unordered_multimap<uint32_t, Held> held_;
};

}  // namespace kernwire::agent

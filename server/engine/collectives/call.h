// The types for working out which rank waited for which. docs/communication.md has the method.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace kernwire::engine::collectives {

enum class Meaning : uint8_t {
  kTogether,  // such as an all-reduce: nobody can finish before everybody has come
  kRooted,    // a broadcast, reduce, gather or scatter: some may finish before others come
  kSend,
  kReceive,
  kExchange,  // any of the above: NCCL runs them all in kernels named SendRecv or Generic
};

// One rank's GPU.
struct Member {
  // Members with the same value are known to share a clock.
  std::optional<int64_t> clock;
  // It was recorded from its start with no loss, and so was every other rank of its job.
  bool is_complete = false;
};

// One member's kernel for one collective, and what is found out about it.
struct Call {
  int64_t id = 0;
  size_t member = 0;
  int64_t stream = 0;
  int64_t start = 0;
  int64_t end = 0;
  std::optional<int64_t> bytes;  // only where all peers must agree on it
  std::optional<int64_t> sequence;
  Meaning meaning = Meaning::kTogether;

  int64_t meeting = 0;            // the same in the calls of one collective
  std::optional<int64_t> waited;  // nothing if its peers were not found
  std::optional<size_t> waited_for;
  int64_t delayed = 0;   // how long a typical peer waited for it
  int64_t lateness = 0;  // after a typical peer; negative if it was early
  bool came_last = false;
  bool is_pairwise = false;

  int64_t duration() const { return end - start; }
};

using Calls = std::vector<Call*>;

// The calls that may belong together: those of one group and operation.
struct Channel {
  Meaning meaning = Meaning::kTogether;  // kExchange for sends and receives too
  bool has_group = false;
  std::vector<Calls> lists;  // one for each member, in order of their ends
};

// The calls of one collective. There are at least two.
using Meeting = Calls;
using Meetings = std::vector<Meeting>;

// For each member, how far its clock is ahead.
using Offsets = std::vector<int64_t>;

// How far apart two calls of one collective may end.
inline int64_t end_tolerance(const Call& a, const Call& b) {
  constexpr int64_t kLatencyNs = 20'000;
  const int64_t shorter = std::min(a.duration(), b.duration());
  return std::min(shorter, kLatencyNs) + shorter / 5;
}

// The same, for collectives in which one call need not wait for the other to end.
inline int64_t loose_end_tolerance(const Call& a, const Call& b) {
  return std::max(end_tolerance(a, b), std::max(a.duration(), b.duration()) / 3);
}

inline bool sizes_agree(const Call& a, const Call& b) {
  return !a.bytes || !b.bytes || *a.bytes == *b.bytes;
}

// With an even count, the upper of the two middle values. `values` must not be empty.
inline int64_t median(std::vector<int64_t> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// The usual time from one call's end to the next one's, or a lone call's duration.
inline int64_t spacing_of(const Calls& list) {
  std::vector<int64_t> gaps;
  for (size_t i = 1; i < list.size(); ++i) gaps.push_back(list[i]->end - list[i - 1]->end);
  return gaps.empty() ? list.front()->duration() : median(std::move(gaps));
}

}  // namespace kernwire::engine::collectives

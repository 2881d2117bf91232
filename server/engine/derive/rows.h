// Stored records, as derivations read them. Any integer may be kNone.
#pragma once

#include <string>

#include "server/engine/derive/names.h"
#include "server/engine/derive/values.h"

namespace kernwire::engine::derive {

struct Name {
  std::string text;
  int64_t key = kNone;
  // If a call has it.
  CallKind call{};
  bool is_call = false;
  // If a range has it: the keys of label_of() and pattern_of(), and form_of().
  int64_t label = kNone;
  int64_t pattern = kNone;
  int64_t form = kNone;
};

struct Timed {
  int64_t end() const { return start == kNone || duration == kNone ? kNone : start + duration; }

  int64_t start;
  int64_t duration;
};

struct Lane {
  bool operator==(const Lane&) const = default;

  int64_t device, context, stream;
};

enum class WorkKind : uint8_t { kCompute, kCommunication, kCopy, kMemset };

// What is the same for many records of GPU work. Texts are their keys.
struct Shape {
  WorkKind kind = WorkKind::kCompute;
  int64_t name = kNone, short_name = kNone;
  // Of a kernel.
  int64_t blocks = kNone, threads = kNone, registers = kNone, shared_bytes = kNone;
  int64_t configured_shared_bytes = kNone, occupancy_ppm = kNone;
  // Of a copy.
  int64_t direction = kNone, source_kind = kNone, destination_kind = kNone;
  bool is_pageable = false, is_managed = false;
  bool is_upload = false, is_download = false, involves_host = false;
};

// A kernel, a copy or a memset.
struct Work : Timed {
  bool is_kernel() const { return shape->kind <= WorkKind::kCommunication; }
  Interval extent() const { return {start, std::max(start, end())}; }

  int64_t correlation, graph_node, bytes;
  const Lane* lane;
  const Shape* shape;
  bool is_in_graph, is_unfinished;
};

struct Call : Timed {
  Interval extent() const { return {start, std::max(start, end())}; }

  int64_t correlation, thread;
  const Name* name;
  bool has_failed;
  int32_t stack;  // negative if it has none
};

struct RangeKind {
  int64_t kind, domain;  // keys
  bool is_python;        // or of no kind
  bool is_overhead;
  bool is_nvtx;
  bool is_shown_by_nsys;
};

struct Range : Timed {
  bool nests() const { return depth >= 0; }
  // A tick is half a nanosecond, so that an empty range has a length.
  int64_t opens() const { return 2 * start; }
  int64_t closes() const { return std::max(opens() + 1, is_unfinished ? INT64_MAX : 2 * last()); }
  Interval extent() const {
    return {start, start != kNone && duration == kNone ? kForever : last()};
  }

  int64_t thread;
  const Name* name;
  const RangeKind* kind;
  int32_t depth;
  bool is_unfinished;

 private:
  int64_t last() const { return start == kNone ? kNone : start + or_zero(duration); }
};

// A stream was told to wait for an event.
struct StreamWait : Timed {
  Interval extent() const { return {start, start}; }

  int64_t stream;
};

// The arguments of the communication kernel that has this stream and start. Texts are their keys.
struct Collective : Timed {
  Interval extent() const { return {start, start}; }

  int64_t stream, operation, bytes, group_name, group_ranks, sequence;
};

// Where a thread was at the time `start`.
struct CpuSample : Timed {
  Interval extent() const { return {start, start}; }

  int64_t thread, stack, period;
  int64_t state;  // a key
};

// Each table's order, in which a range comes before those inside it.
inline bool comes_before(const Timed& a, const Timed& b) {
  return a.start != b.start ? a.start < b.start : a.duration > b.duration;
}

inline bool comes_before(const Range& a, const Range& b) {
  if (a.start != b.start) return a.start < b.start;
  if (a.duration == b.duration)
    return static_cast<uint32_t>(a.depth) < static_cast<uint32_t>(b.depth);
  return a.duration == kNone || (b.duration != kNone && a.duration > b.duration);
}

// The number by which a table of rows is known in bounds and footprints.
template <typename Row>
constexpr size_t kTableOf = std::is_same_v<Row, Work>         ? 0
                            : std::is_same_v<Row, Call>       ? 1
                            : std::is_same_v<Row, Range>      ? 2
                            : std::is_same_v<Row, StreamWait> ? 3
                            : std::is_same_v<Row, Collective> ? 4
                                                              : 5;
constexpr size_t kTables = 6;

}  // namespace kernwire::engine::derive

// A real trace, as patterns.py writes it, and the jitter with which it is repeated.
#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace feeding {

enum Kind : int { kKernel, kCall, kCopy, kMemset, kStep, kKinds };

struct Event {
  int kind;
  int64_t start, end;  // from 0
  uint32_t name, correlation;
  uint32_t lane;  // a stream or a thread
  int64_t bytes;  // a kernel's shared memory
  int32_t registers;
  std::array<int32_t, 3> grid, block;
};

struct Pattern {
  // Exits if it can't be read.
  explicit Pattern(const char* path);

  std::vector<std::string> names;
  std::vector<Event> events;  // in order of end, as CUPTI gives them
  int64_t period = 0;
  uint32_t correlations = 0;
};

// Stretches and squeezes each 33 µs of a repeat by up to 5%. So no two repeats have the same
// durations or gaps, and yet every event keeps its order and nesting.
class Warp {
 public:
  Warp(int64_t period, int64_t start, uint32_t seed)
      : knots_((period >> kKnotBits) + 2, start), random_(seed) {}

  void begin_next_repeat();
  uint64_t operator()(int64_t time) const {
    const int64_t* knot = &knots_[time >> kKnotBits];
    return knot[0] + ((knot[1] - knot[0]) * (time & (kKnotNs - 1)) >> kKnotBits);
  }

 private:
  static constexpr int kKnotBits = 15;
  static constexpr int64_t kKnotNs = int64_t{1} << kKnotBits;

  std::vector<int64_t> knots_;
  std::minstd_rand random_;
};

}  // namespace feeding

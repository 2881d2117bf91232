// A made-up job in the pattern of data-parallel training. Each rank is generated alone, and yet the
// ranks' collectives end together, since all of them draw the job's schedule from one seed.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace training {

struct Job {
  int ranks = 8;
  uint32_t seed = 1;
  int64_t start_ns = 0;
  int64_t records = 0;  // ranges, calls and GPU work of all ranks, rounded up to whole steps
  // So many operators, of all ranks, are each inside a range with a name of its own.
  int64_t request_ids = 0;
};

struct Interval {
  int64_t start, end;
};

struct GpuOperation {
  Interval time;
  int stream;
  uint32_t correlation;
};

struct Kernel {
  std::string name;
  int blocks, registers;
  double typical_ns;
};
const std::vector<Kernel>& kernels();

enum Call : int { kLaunchKernel, kMemcpyAsync, kDeviceSynchronize };
inline constexpr std::array<const char*, 3> kCallNames = {"cudaLaunchKernel", "cudaMemcpyAsync",
                                                          "cudaDeviceSynchronize"};
inline constexpr int kThreadsPerBlock = 128;

// Is told what one rank does.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void push_range(int64_t /*time*/, const std::string& /*name*/) {}
  virtual void pop_range(int64_t /*time*/) {}
  virtual void call(Interval, Call, uint32_t /*correlation*/) {}
  virtual void kernel(const GpuOperation&, size_t /*index in kernels()*/) {}
  virtual void copy_to_device(const GpuOperation&, int64_t /*bytes*/) {}
  // Negative bytes are freed.
  virtual void allocate(int64_t /*time*/, int64_t /*address*/, int64_t /*bytes*/) {}
  // The ranges and calls of `backward` belong to the rank's second thread.
  virtual void on_autograd_thread(const std::function<void()>& backward) { backward(); }
  virtual void end_step(int64_t /*time*/) {}
};

struct Extent {
  int64_t records, duration_ns;
};
Extent extent_of(const Job& job);

void run_rank(const Job& job, int rank, Observer& observer);

}  // namespace training

// feed_training START_NS RECORDS RATE SEED REQUEST_IDS: under `kernwire run`, is the rank $RANK of
// $WORLD_SIZE in a made-up training job, and hands its records to the probe. The job has RECORDS
// records in all, and its times are stretched so that it makes RATE of them a second, from START_NS
// on the system's clock. It prints its counts.
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <semaphore>
#include <thread>

#include "tests/bench/feed_buffers.h"
#include "tests/bench/feed_spies.h"
#include "tests/bench/training_job.h"

namespace feeding {
namespace {

// Runs one piece of work at a time, while the caller waits.
class SecondThread {
 public:
  ~SecondThread() {
    work_ = nullptr;
    asked_.release();
  }

  void run(const std::function<void()>& work) {
    work_ = &work;
    asked_.release();
    done_.acquire();
  }

 private:
  void serve() {
    for (asked_.acquire(); work_ != nullptr; asked_.acquire()) {
      (*work_)();
      done_.release();
    }
  }

  const std::function<void()>* work_ = nullptr;
  std::binary_semaphore asked_{0}, done_{0};
  std::jthread thread_{[this] { serve(); }};
};

class Feeder : public training::Observer {
 public:
  Feeder(int rank, int64_t start_ns, double stretch)
      : rank_(rank), start_ns_(start_ns), stretch_(stretch) {
    client.call_names = training::kCallNames;
  }

  void feed(const training::Job& job) {
    sleep_until(CLOCK_REALTIME, start_ns_);
    const int64_t began = now_ns(CLOCK_MONOTONIC);
    training::run_rank(job, rank_, *this);
    buffers_.hand_over();
    std::printf(
        "{\"kernels\": %ld, \"api_calls\": %ld, \"memcpys\": %ld, \"memsets\": 0, \"ranges\": %ld, "
        "\"began_ns\": %ld, \"ended_ns\": %ld}\n",
        kernels_, calls_, copies_, ranges_, began, now_ns(CLOCK_MONOTONIC));
  }

 private:
  int64_t on_clock(int64_t time) const {
    return start_ns_ + static_cast<int64_t>(static_cast<double>(time) * stretch_);
  }

  void push_range(int64_t time, const std::string& name) override {
    pretended_time = on_clock(time);
    nvtxRangePushA(name.c_str());
    pretended_time = 0;
    ++ranges_;
  }

  void pop_range(int64_t time) override {
    pretended_time = on_clock(time);
    nvtxRangePop();
    pretended_time = 0;
  }

  template <typename Activity>
  Activity& add(CUpti_ActivityKind kind, training::Interval time, uint32_t correlation) {
    auto& record = buffers_.add<Activity>(kind);
    record.start = on_clock(time.start);
    record.end = on_clock(time.end);
    record.correlationId = correlation;
    return record;
  }

  template <typename Activity>
  Activity& add(CUpti_ActivityKind kind, const training::GpuOperation& operation) {
    auto& record = add<Activity>(kind, operation.time, operation.correlation);
    record.deviceId = rank_, record.contextId = 1, record.streamId = operation.stream;
    return record;
  }

  void call(training::Interval time, training::Call name, uint32_t correlation) override {
    thread_local const pid_t thread = gettid();
    auto& call = add<CUpti_ActivityAPI>(CUPTI_ACTIVITY_KIND_RUNTIME, time, correlation);
    call.cbid = kFirstCallId + name;
    call.threadId = thread;
    ++calls_;
  }

  void kernel(const training::GpuOperation& operation, size_t index) override {
    const training::Kernel& kind = training::kernels()[index];
    auto& kernel = add<CUpti_ActivityKernel9>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, operation);
    kernel.name = kind.name.c_str();
    kernel.registersPerThread = kind.registers;
    kernel.gridX = kind.blocks, kernel.blockX = training::kThreadsPerBlock;
    kernel.gridY = kernel.gridZ = kernel.blockY = kernel.blockZ = 1;
    ++kernels_;
  }

  void copy_to_device(const training::GpuOperation& operation, int64_t bytes) override {
    auto& copy = add<CUpti_ActivityMemcpy5>(CUPTI_ACTIVITY_KIND_MEMCPY, operation);
    copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    copy.bytes = bytes;
    ++copies_;
  }

  void allocate(int64_t time, int64_t address, int64_t bytes) override {
    auto& memory = buffers_.add<CUpti_ActivityMemory3>(CUPTI_ACTIVITY_KIND_MEMORY2);
    memory.memoryOperationType = bytes > 0 ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION
                                           : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
    memory.memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    memory.timestamp = on_clock(time);
    memory.address = address;
    memory.bytes = std::abs(bytes);
    memory.deviceId = rank_, memory.contextId = 1;
  }

  void on_autograd_thread(const std::function<void()>& backward) override {
    autograd_.run(backward);
  }

  void end_step(int64_t time) override { sleep_until(CLOCK_REALTIME, on_clock(time)); }

  const int rank_;
  const int64_t start_ns_;
  const double stretch_;
  Buffers buffers_;
  SecondThread autograd_;
  int64_t kernels_ = 0, calls_ = 0, copies_ = 0, ranges_ = 0;
};

}  // namespace
}  // namespace feeding

int main(int argc, char** argv) {
  using namespace feeding;
  const char* rank = std::getenv("RANK");
  const char* ranks = std::getenv("WORLD_SIZE");
  if (argc != 6 || rank == nullptr || ranks == nullptr || !inject_probe()) {
    std::fputs(
        "usage: kernwire run -- env RANK=R WORLD_SIZE=N feed_training START_NS RECORDS RATE SEED "
        "REQUEST_IDS\n",
        stderr);
    return 2;
  }
  const training::Job job{.ranks = std::stoi(ranks),
                          .seed = static_cast<uint32_t>(std::stoul(argv[4])),
                          .records = std::stoll(argv[2]),
                          .request_ids = std::stoll(argv[5])};
  const training::Extent extent = training::extent_of(job);
  const double seconds = static_cast<double>(extent.records) / std::stod(argv[3]);
  Feeder feeder(std::stoi(rank), std::stoll(argv[1]),
                seconds * kSecond / static_cast<double>(extent.duration_ns));
  feeder.feed(job);
}

// Writes a made-up training job as recordings, one for each rank, and prints how many records of
// each table they hold. No GPU is involved, and the device's name says so.
//
//   training_recording FOLDER RECORDS RANKS [SEED [REQUEST_IDS]]

#include <fmt/format.h>

#include <deque>
#include <map>

#include "common/os/clock.h"
#include "common/os/ids.h"
#include "common/records/batch_builder.h"
#include "common/records/batch_codec.h"
#include "common/records/record_log.h"
#include "tests/bench/training_job.h"

namespace kernwire {
namespace {

constexpr ThreadKey kMain = {1, 4001};
constexpr ThreadKey kAutograd = {1, 4002};
// As the agent does, five times a second.
constexpr int kStepsPerBatch = 4;

using Counts = std::map<std::string, int64_t>;

class Recorder : public training::Observer {
 public:
  Recorder(const fs::path& path, const v1::SourceHeader& header, const training::Job& job, int rank,
           Counts& counts)
      : log_(path, header), job_(job), rank_(rank), counts_(counts) {
    for (const training::Kernel& kernel : training::kernels()) kernels_.emplace_back(kernel.name);
    for (const char* name : training::kCallNames) calls_.emplace_back(name);
  }

  void write() {
    log_.append(encode_batch(facts(), ++sequence_));
    training::run_rank(job_, rank_, *this);
    v1::Batch last = take();
    last.add_windows()->set_process(1);
    last.mutable_windows(0)->set_start_ns(job_.start_ns);
    last.mutable_windows(0)->set_end_ns(now_);
    last.mutable_end()->set_time_ns(now_);
    last.mutable_end()->set_exit_code(0);
    log_.append(encode_batch(last, ++sequence_));
  }

 private:
  struct OpenRange {
    int64_t start;
    Name name;
  };

  void push_range(int64_t time, const std::string& name) override {
    open_.push_back({time, Name(name)});
  }

  void pop_range(int64_t time) override {
    const OpenRange& range = open_.back();
    builder_.add_range({range.start, time - range.start}, thread_, &range.name, nullptr, &nvtx_,
                       std::ssize(open_) - 1);
    open_.pop_back();
  }

  void call(training::Interval time, training::Call name, uint32_t correlation) override {
    builder_.add_api_call(span_of(time), thread_, &calls_[name], correlation, 0);
  }

  void kernel(const training::GpuOperation& operation, size_t index) override {
    const training::Kernel& kernel = training::kernels()[index];
    builder_.add_kernel(work_of(operation), kernels_[index],
                        {.grid = {kernel.blocks, 1, 1},
                         .block = {training::kThreadsPerBlock, 1, 1},
                         .registers = kernel.registers,
                         .shared_bytes = 0});
  }

  void copy_to_device(const training::GpuOperation& operation, int64_t bytes) override {
    builder_.add_memcpy(work_of(operation), {&to_device_, bytes});
  }

  void allocate(int64_t time, int64_t address, int64_t bytes) override {
    builder_.add_allocation(time, lane(kNull),
                            {bytes > 0 ? &allocate_ : &free_, address, std::abs(bytes)});
  }

  void on_autograd_thread(const std::function<void()>& backward) override {
    std::vector<OpenRange> of_main = std::exchange(open_, {});
    thread_ = kAutograd;
    backward();
    thread_ = kMain;
    open_ = std::move(of_main);
  }

  void end_step(int64_t time) override {
    now_ = time;
    builder_.add_sample(time, lane(kNull), {&power_, static_cast<double>(450 + time % 100)});
    if (++steps_ % kStepsPerBatch == 0) log_.append(encode_batch(take(), ++sequence_));
  }

  static Span span_of(training::Interval time) { return {time.start, time.end - time.start}; }
  LaneKey lane(int64_t stream) const { return {1, rank_ % 8, 1, stream}; }
  GpuWork work_of(const training::GpuOperation& operation) const {
    return {span_of(operation.time), lane(operation.stream), operation.correlation};
  }

  v1::Batch facts() const {
    v1::Batch batch;
    v1::Process& process = *batch.add_processes();
    process.set_process(1);
    process.set_pid(kMain.thread);
    process.set_rank(rank_);
    process.set_command("made-up training");
    v1::Device& device = *batch.add_devices();
    device.set_device(rank_ % 8);
    device.set_name("Made-up GPU");
    device.set_compute_capability("9.0");
    device.set_max_threads_per_sm(2048);
    return batch;
  }

  v1::Batch take() {
    v1::Batch batch = builder_.take();
    for (const TableView& table : record_tables(batch))
      counts_[std::string(table.name)] += table.rows();
    return batch;
  }

  RecordLogWriter log_;
  const training::Job job_;
  const int rank_;
  Counts& counts_;
  BatchBuilder builder_;
  ThreadKey thread_ = kMain;
  std::vector<OpenRange> open_;
  int64_t now_ = 0;
  int steps_ = 0;
  uint64_t sequence_ = 0;
  std::deque<Name> kernels_, calls_;
  const Name to_device_{"HtoD"}, nvtx_{"nvtx"}, allocate_{"allocate"}, free_{"free"},
      power_{"made_up_power"};
};

}  // namespace
}  // namespace kernwire

int main(int argc, char** argv) {
  using namespace kernwire;
  if (argc < 4 || argc > 6) {
    fmt::print(stderr, "usage: training_recording FOLDER RECORDS RANKS [SEED [REQUEST_IDS]]\n");
    return 2;
  }
  const training::Job job{.ranks = std::stoi(argv[3]),
                          .seed = argc > 4 ? static_cast<uint32_t>(std::stoul(argv[4])) : 1,
                          .start_ns = realtime_ns(),
                          .records = std::stoll(argv[2]),
                          .request_ids = argc > 5 ? std::stoll(argv[5]) : 0};
  v1::SourceHeader header;
  header.set_session(new_session_id());
  header.set_host("made-up");
  header.set_started_at_ns(job.start_ns);
  header.mutable_run()->set_name("made-up-training");
  header.mutable_run()->add_argv("training_recording");
  Counts counts;
  for (int rank = 0; rank < job.ranks; ++rank) {
    header.set_source(new_source_id());
    const fs::path path = fs::path(argv[1]) / fmt::format("rank-{}.kernwire", rank);
    Recorder(path, header, job, rank, counts).write();
  }
  for (const auto& [table, count] : counts) fmt::print("{} {}\n", table, count);
}

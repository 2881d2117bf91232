#include "tests/unit/server/random_job.h"

#include <fmt/format.h>

#include <map>
#include <random>

#include "tests/unit/server/store_fixture.h"

namespace kernwire::server {
namespace {

constexpr int64_t kMain = 11, kAutograd = 12;
constexpr int64_t kCompute = 7, kCopies = 13, kCommunication = 20, kRare = 21;
constexpr int kSteps = 14;
constexpr int64_t kStacks = 9;

struct Traits {
  bool is_host_bound, pauses, drops, shares_gpu, records_waits, has_one_source, marks_optimizer,
      has_stacks;
};

// A record, and when its agent sends it.
struct Record {
  int64_t sent;
  std::function<void(BatchBuilder&, const std::function<const Name*(const std::string&)>&)> add;
};

class Rank {
 public:
  Rank(uint64_t seed, const Traits& traits, int64_t rank, std::vector<Record>& records)
      : random_(seed),
        traits_(traits),
        rank_(rank),
        process_(traits.has_one_source ? rank + 1 : 1),
        records_(records) {}

  // Returns its facts.
  std::string run() {
    const int64_t began = host_;
    for (int i = 0; i < 5; ++i) kernel("initialise", kCompute, between(1000, 900'000), 4);
    call("cudaStreamBeginCapture");
    call("cudaLaunchKernel");
    call("cudaStreamEndCapture");
    std::string facts;
    int64_t window = 0;
    for (int step = 0; step < kSteps; ++step) {
      if (traits_.pauses && step == kSteps / 2) {
        facts += window_fact(std::exchange(window, host_ + 30'000'000), host_);
        host_ = window + 1000;
        free_at_[kCompute] = host_ + 200'000;
      }
      add_step(step);
    }
    range("train", began, 0);
    add([at = kOrigin + host_, lane = lane(kCommunication)](auto& builder, const auto& name) {
      builder.add_kernel({{at, kUnfinished}, lane}, *name("ncclDevKernel_AllReduce"), {});
    });
    range("never ends", host_, 0, kUnfinished);
    if (traits_.has_stacks) facts += add_samples();
    return facts + window_fact(window, host_ + 50'000'000) +
           fmt::format(
               "processes {{ process: {0} pid: 10{1} rank: {1} }} devices {{ device: {2} sm_count: "
               "80 "
               "compute_capability: '8.0' max_threads_per_sm: 2048 }} ",
               process_, rank_, device()) +
           (traits_.drops
                ? fmt::format("losses {{ process: {} cause: 'buffer' records: 9 }} ", process_)
                : "");
  }

 private:
  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random_() % (most - least + 1));
  }
  bool one_in(int64_t count) { return between(1, count) == 1; }
  int64_t device() const { return traits_.shares_gpu ? 0 : rank_; }
  LaneKey lane(int64_t stream) const { return {process_, device(), 1, stream}; }
  std::string window_fact(int64_t from, int64_t to) const {
    return fmt::format("windows {{ process: {} start_ns: {} end_ns: {} }} ", process_,
                       kOrigin + from, kOrigin + to);
  }

  void add(decltype(Record::add) record, int64_t ended = 0) {
    records_.push_back(
        {std::max(ended, host_) + (one_in(150) ? between(0, 60'000'000) : 0), std::move(record)});
  }

  // Some have none.
  int64_t stack_at(int64_t time) const {
    return traits_.has_stacks ? time % (kStacks + 1) - 1 : kNull;
  }

  // Returns the facts about stacks.
  std::string add_samples() {
    constexpr int64_t kPeriod = 400'000;
    for (int64_t time = 0; time < host_ + 2'000'000; time += kPeriod + between(0, 999)) {
      records_.push_back({time + (one_in(50) ? between(0, 60'000'000) : 0),
                          [time, stack = stack_at(time), is_running = !one_in(4),
                           thread = ThreadKey{process_, one_in(3) ? kAutograd : kMain}](
                              auto& builder, const auto& name) {
                            builder.add_cpu_sample(
                                kOrigin + time, thread,
                                {stack, name(is_running ? "running" : "blocked"), kPeriod});
                          }});
    }
    std::string facts;
    for (int64_t number = 0; number < kStacks; ++number) {
      facts += fmt::format(
          "symbols {{ process: {0} frame: {1} language: 'python' function: 'f' file: '{2}' line: "
          "{1} }} "
          "stacks {{ process: {0} stack: {1} frames: '{1},0' {3} }} ",
          process_, number, number % 3 == 1 ? "torch/nn.py" : "train.py",
          number == 7 ? "forward_stack: 2" : "");
    }
    return facts;
  }

  // Returns its correlation. It returns no earlier than `until`.
  int64_t call(const std::string& text, int64_t until = 0) {
    const int64_t start = host_ += between(300, traits_.is_host_bound ? 60'000 : 2000);
    host_ = std::max(host_, until) + between(2000, one_in(40) ? 90'000 : 6000);
    const int64_t correlation = correlation_ += traits_.drops && one_in(60) ? 2 : 1;
    add([=, span = Span{kOrigin + start, host_ - start}, thread = ThreadKey{process_, thread_},
         has_inner = one_in(10), stack = stack_at(start)](auto& builder, const auto& name) {
      const bool is_on_inner = has_inner && correlation % 2 == 0;
      builder.add_api_call(span, thread, name(text), correlation, 0, is_on_inner ? kNull : stack);
      if (has_inner)
        builder.add_api_call({span.start + 100, span.duration - 200}, thread,
                             name("cu" + text.substr(4)), correlation, 0,
                             is_on_inner ? stack : kNull);
    });
    return correlation;
  }

  GpuWork enqueue(int64_t stream, int64_t duration, int64_t correlation, int64_t ready) {
    const int64_t start = std::max(ready + between(1000, one_in(30) ? 90'000 : 5000),
                                   free_at_[stream] + between(500, 1500));
    free_at_[stream] = start + duration;
    return {{kOrigin + start, duration}, lane(stream), correlation};
  }

  void add_kernel(GpuWork work, const std::string& text, int64_t blocks) {
    if (one_in(400)) work.span = {};
    if (traits_.drops && one_in(100)) return;
    add(
        [=](auto& builder, const auto& name) {
          builder.add_kernel(
              work, *name(text),
              {.grid = {blocks, 1, 1}, .block = {64, 1, 1}, .registers = 200, .shared_bytes = 0});
        },
        free_at_[work.lane.stream]);
  }

  void kernel(const std::string& text, int64_t stream, int64_t duration, int64_t blocks) {
    const int64_t correlation = call("cudaLaunchKernel");
    GpuWork work = enqueue(stream, duration, correlation, host_);
    // Programmatic dependent launch.
    if (one_in(25) && work.span.start > kOrigin + host_ + 100'000)
      work.span = {work.span.start - 1800, duration + 1800};
    add_kernel(work, text, blocks);
  }

  void copy(const std::string& text, const std::string& direction, const std::string& kind,
            int64_t stream) {
    const GpuWork work = enqueue(stream, between(5000, 400'000), correlation_ + 1, host_ + 70'000);
    const bool blocks = text == "cudaMemcpy" || kind == "pageable";
    add(
        [=, correlation = call(text, blocks ? free_at_[stream] : 0), bytes = between(1, 1 << 20)](
            auto& builder, const auto& name) {
          builder.add_memcpy({work.span, work.lane, correlation},
                             {name(direction), bytes, name(kind), name("device")});
        },
        free_at_[stream]);
  }

  void launch_graph() {
    const int64_t correlation = call("cudaGraphLaunch");
    for (int64_t node = 1; node <= 8; ++node) {
      GpuWork work = enqueue(kCompute, between(1000, 40'000), correlation, host_);
      work.graph = 1;
      work.graph_node = std::min<int64_t>(node, 7);
      if (node < 7) {
        add_kernel(work, "in_graph", 500);
      } else {
        add([=](auto& builder,
                const auto& name) { builder.add_memcpy(work, {name("DtoD"), 4096}); },
            free_at_[kCompute]);
      }
    }
  }

  void wait_for_compute(int64_t stream) {
    const int64_t correlation = call("cudaStreamWaitEvent");
    free_at_[stream] = std::max(free_at_[stream], free_at_[kCompute] + between(0, 60'000));
    if (!traits_.records_waits) return;
    add([work = GpuWork{{kOrigin + host_ - 500, 10}, lane(stream), correlation}](auto& builder,
                                                                                 const auto& name) {
      builder.add_sync(work, name("stream_wait_event"), 1);
    });
  }

  void allocate(bool is_free, int64_t address) {
    const int64_t correlation =
        call(is_free ? "cudaFree" : "cudaMalloc", is_free ? free_at_[kCompute] : 0);
    add([=, at = kOrigin + host_ - 5, lane = lane(kNull)](auto& builder, const auto& name) {
      builder.add_allocation(
          at, lane,
          {name(is_free ? "free" : "allocate"), address, 1 << 20, name("device"), correlation});
    });
  }

  // It ends now.
  void range(const std::string& text, int64_t start, int64_t depth, int64_t duration = 0,
             const std::string& kind = "nvtx") {
    host_ += between(100, 900);
    add([=, span = Span{kOrigin + start, duration != 0 ? duration : host_ - start},
         thread = ThreadKey{process_, thread_}](auto& builder, const auto& name) {
      builder.add_range(span, thread, name(text), nullptr, name(kind), depth);
    });
  }

  void add_layer(const std::string& name, int64_t depth) {
    const int64_t start = host_ += between(100, 3000);
    for (int op = 0; op < 3; ++op) {
      const int64_t op_start = host_ += between(100, one_in(50) ? 2'500'000 : 900);
      for (int64_t left = op == 0 ? between(1, 9) : 1; left > 0; --left) {
        op == 0 ? kernel(fmt::format("tiny_{}", between(0, 2)), kCompute, between(1000, 4900), 1000)
                : kernel(fmt::format("gemm_{}", op), kCompute, between(15'000, 300'000),
                         op == 1 ? between(1, 60) : 9000);
      }
      range(fmt::format("aten::op{}, seq = {}", op, correlation_), op_start, depth + 1);
    }
    range(name, start, depth);
  }

  void add_step(int step) {
    const int64_t start = host_ += between(100, 9000);
    const int64_t loading = host_ += 100;
    host_ += one_in(3) ? between(1'000'000, 9'000'000) : 20'000;
    range("DataLoader", loading, 2);
    copy("cudaMemcpyAsync", "HtoD", one_in(3) ? "pageable" : "pinned", kCopies);
    allocate(false, step + 1);
    allocate(false, 1000);
    const int64_t forward = host_ += 100;
    for (int layer = 0; layer < 3; ++layer) add_layer(fmt::format("layer {}", layer), 3);
    if (one_in(2)) launch_graph();
    range("forward", forward, 2);
    if (one_in(4)) range("prefetch", forward + 50, kNull);
    const int64_t backward = host_ += 100;
    thread_ = kAutograd;
    for (int layer = 0; layer < 2; ++layer) {
      add_layer("AddBackward0", 0);
      wait_for_compute(kCommunication);
      kernel("ncclDevKernel_AllReduce", kCommunication, between(100'000, 900'000), 8);
    }
    thread_ = kMain;
    range("backward", backward, 2);
    const int64_t optimizer = host_ += 100;
    if (step % 6 == 1) kernel("rare", kRare, 50'000, 8);
    kernel("adam", kCompute, between(20'000, 30'000), 2000);
    range("Optimizer.step#Adam.step", optimizer, 2);
    if (one_in(5))
      range("Activity Buffer Request", std::exchange(host_, host_ + 1'500'000) + 10, 2, 1'000'000,
            "overhead");
    if (one_in(2)) allocate(true, 1000);
    if (one_in(3)) copy("cudaMemcpy", "DtoH", "pageable", kCompute);
    if (one_in(2))
      call("cudaDeviceSynchronize", std::max(free_at_[kCompute], free_at_[kCommunication]));
    if (!traits_.marks_optimizer) range(fmt::format("step {}", step), start, 1);
  }

  std::mt19937_64 random_;
  const Traits traits_;
  const int64_t rank_, process_;
  std::vector<Record>& records_;
  int64_t host_ = 1000, thread_ = kMain, correlation_ = 0;
  std::map<int64_t, int64_t> free_at_;  // by stream
};

std::vector<v1::Batch> in_batches(std::vector<Record> records, const std::string& facts,
                                  int count) {
  std::ranges::stable_sort(records, {}, &Record::sent);
  BatchBuilder builder;
  std::map<std::string, Name> names;
  const auto name = [&names](const std::string& text) -> const Name* {
    return &names.try_emplace(text, text).first->second;
  };
  std::vector<v1::Batch> batches;
  for (size_t i = 0; i < records.size(); ++i) {
    records[i].add(builder, name);
    if ((i + 1) * count / records.size() > batches.size()) batches.push_back(builder.take());
  }
  batches.front().MergeFrom(batch_from(facts));
  batches.back() = with_end(batches.back());
  return batches;
}

}  // namespace

std::vector<std::vector<v1::Batch>> random_job(uint64_t seed, int batches) {
  // Four seeds in a row have each trait and lack it, in several combinations.
  const auto has = [seed](uint64_t mask) { return std::popcount(seed & mask) % 2 == 1; };
  const Traits traits = {
      has(1),          has(2), has(3), !has(5) && has(2), !has(6), !has(9), has(3) && has(10),
      has(1) || has(2)};
  std::vector<std::vector<v1::Batch>> sources;
  std::vector<Record> records;
  std::string facts;
  for (int64_t rank = 0; rank < 2; ++rank) {
    facts += Rank(2 * seed + rank, traits, rank, records).run();
    if (rank == 1 || !traits.has_one_source)
      sources.push_back(in_batches(std::exchange(records, {}), std::exchange(facts, {}), batches));
  }
  return sources;
}

}  // namespace kernwire::server

#include "tests/bench/training_job.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace training {
namespace {

constexpr int kLayers = 48;
constexpr int kLayersPerCollective = 4;
constexpr int kCollectives = kLayers / kLayersPerCollective;
constexpr int kOperatorsPerLayer = 12;
constexpr int kKernelKinds = 160;
constexpr int kAllReduce = kKernelKinds;
constexpr int kOperatorKinds = 30;
constexpr int kComputeStream = 7;
constexpr int kCopyStream = 13;
constexpr int kCommunicationStream = 20;
constexpr int64_t kBlockBytes = 1 << 24;

using CollectiveTimes = std::array<int64_t, kCollectives>;

// Roughly log-normal, and cheap enough to feed millions of records a second.
class Jitter {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed)
  Jitter(uint32_t seed, uint32_t stream) {
    std::seed_seq seeds{seed, stream};
    random_.seed(seeds);
    std::normal_distribution<float> normal;
    for (float& deviation : deviations_) deviation = normal(random_);
    // A table with a bias would make one rank slower than the rest.
    for (size_t i = 0; i < deviations_.size(); i += 2) deviations_[i] = -deviations_[i + 1];
  }

  int64_t operator()(double typical, double spread) {
    const double x = spread * deviations_[random_() % deviations_.size()];
    return static_cast<int64_t>(typical * (1 + x + x * x / 2));
  }

 private:
  std::minstd_rand random_;
  std::array<float, 4096> deviations_{};
};

struct StepPlan {
  int64_t data_ready = 0;
  CollectiveTimes collective_ends{};
};

class Rank {
 public:
  Rank(const Job& job, int rank, Observer& observer)
      : observer_(observer),
        about_(job.seed, rank + 1),
        host_(job.start_ns),
        next_request_(job.request_ids * rank / job.ranks),
        requests_end_(job.request_ids * (rank + 1) / job.ranks) {
    for (int i = 0; i < kOperatorKinds; ++i) operators_.push_back("op_" + std::to_string(i));
    for (int i = 0; i < kLayers; ++i) layers_.push_back("layer " + std::to_string(i));
  }

  int64_t records() const { return records_; }
  const CollectiveTimes& arrivals() const { return arrivals_; }

  void run_step(int step, const StepPlan& plan) {
    push("step " + std::to_string(step), 20'000);
    host_ = std::max(host_, plan.data_ready);
    observer_.copy_to_device(launch(kMemcpyAsync, kCopyStream, about_(900e3, 0.05)), kBlockBytes);
    push("forward", 1000);
    for (int layer = 0; layer < kLayers; ++layer) {
      observer_.allocate(host_, (layer + 1) * kBlockBytes, kBlockBytes);
      run_layer(layer, 0);
    }
    pop();
    push("backward", 1000);
    observer_.on_autograd_thread([&] { run_backward(plan); });
    pop();
    const int64_t idle_at = std::max(host_, std::ranges::max(free_at_)) + about_(5000, 0.2);
    call({host_, idle_at}, kDeviceSynchronize);
    pop();
    observer_.end_step(host_);
  }

 private:
  void push(const std::string& name, double after_ns) {
    observer_.push_range(host_ += about_(after_ns, 0.3), name);
    ++records_;
  }

  void pop() { observer_.pop_range(host_ += about_(600, 0.3)); }

  void call(Interval time, Call name) {
    observer_.call(time, name, ++correlation_);
    host_ = time.end;
    ++records_;
  }

  GpuOperation launch(Call name, int stream, int64_t duration) {
    const int64_t called = host_ + about_(2500, 0.3);
    call({called, called + about_(4500, 0.25)}, name);
    const int64_t start = std::max(host_ + about_(3000, 0.2), free_at_[stream] + about_(1100, 0.2));
    free_at_[stream] = start + duration;
    ++records_;
    return {{start, start + duration}, stream, correlation_};
  }

  void run_layer(int layer, int first_kind) {
    push(layers_[layer], 3000);
    for (int i = 0; i < kOperatorsPerLayer; ++i) {
      const bool is_request = next_request_ < requests_end_;
      if (is_request) push("request " + std::to_string(next_request_++), 100);
      push(operators_[(first_kind + i) % kOperatorKinds], 1500);
      for (int part = 0; part <= i % 3; ++part) {
        const int kind = (first_kind + layer % 4 * 20 + i * 3 + part) % kKernelKinds;
        const int64_t duration = about_(kernels_[kind].typical_ns, 0.03);
        observer_.kernel(launch(kLaunchKernel, kComputeStream, duration), kind);
      }
      pop();
      if (is_request) pop();
    }
    pop();
  }

  void run_backward(const StepPlan& plan) {
    int collective = 0;
    for (int layer = kLayers - 1; layer >= 0; --layer) {
      run_layer(layer, kKernelKinds / 2);
      observer_.allocate(host_, (layer + 1) * kBlockBytes, -kBlockBytes);
      if (layer % kLayersPerCollective != 0) continue;
      // It starts once the gradients are there, and ends when its peers do.
      int64_t& free_at = free_at_[kCommunicationStream];
      free_at = std::max(free_at, free_at_[kComputeStream]);
      GpuOperation all_reduce = launch(kLaunchKernel, kCommunicationStream, 20'000);
      arrivals_[collective] = all_reduce.time.start;
      free_at = all_reduce.time.end =
          std::max(all_reduce.time.end, plan.collective_ends[collective++] + about_(2000, 0.4));
      observer_.kernel(all_reduce, kAllReduce);
    }
  }

  const std::vector<Kernel>& kernels_ = kernels();
  Observer& observer_;
  Jitter about_;
  int64_t host_;
  int64_t next_request_;
  const int64_t requests_end_;
  std::array<int64_t, kCommunicationStream + 1> free_at_{};  // by stream
  CollectiveTimes arrivals_{};
  uint32_t correlation_ = 0;
  int64_t records_ = 0;
  std::vector<std::string> operators_, layers_;
};

// Gives every rank the same times for the collectives' ends.
class Schedule {
 public:
  explicit Schedule(const Job& job) : job_(job), about_(job.seed, 0), step_start_(job.start_ns) {
    Observer nobody;
    Rank rehearsal({.seed = job.seed}, 0, nobody);
    rehearsal.run_step(0, {});
    usual_arrivals_ = rehearsal.arrivals();
    records_per_step_ = rehearsal.records();
  }

  int64_t steps() const {
    const int64_t for_records = std::max<int64_t>(job_.records - job_.request_ids, 1);
    const auto steps_for = [&](int64_t total, int64_t each) {
      return (total + each * job_.ranks - 1) / (each * job_.ranks);
    };
    return std::max(steps_for(for_records, records_per_step_),
                    steps_for(job_.request_ids, int64_t{2} * kLayers * kOperatorsPerLayer));
  }

  int64_t records() const { return steps() * records_per_step_ * job_.ranks + job_.request_ids; }

  StepPlan next_step(int step, int rank) {
    StepPlan plan;
    int64_t last_ready = 0;
    for (int peer = 0; peer < job_.ranks; ++peer) {
      // The data loaders are sometimes late.
      const int64_t ready = step_start_ + about_(step % 50 == 49 ? 40e6 : 300e3, 0.3);
      last_ready = std::max(last_ready, ready);
      if (peer == rank) plan.data_ready = ready;
    }
    for (int i = 0; i < kCollectives; ++i) {
      const int64_t all_there = std::max(step_start_, last_ready + usual_arrivals_[i]);
      plan.collective_ends[i] = step_start_ =
          all_there + about_(kernels()[kAllReduce].typical_ns, 0.1);
    }
    return plan;
  }

 private:
  const Job job_;
  Jitter about_;
  int64_t step_start_;
  CollectiveTimes usual_arrivals_{};  // from when the data is ready
  int64_t records_per_step_ = 0;
};

}  // namespace

const std::vector<Kernel>& kernels() {
  static const std::vector<Kernel> kAll = [] {
    std::vector<Kernel> all;
    for (int i = 0; i < kKernelKinds; ++i) {
      const std::string name = "void made_up::kernel_" + std::to_string(i) + "<float, " +
                               std::to_string(32 + i) + ">(float*)";
      // From 2 to 80 µs, and mostly short.
      all.push_back({name, i + 1, 16 + i, 2000 * std::pow(40, std::pow(i * 37 % 100 / 100.0, 2))});
    }
    all.push_back({"ncclDevKernel_AllReduce_made_up", 16, 96, 800e3});
    return all;
  }();
  return kAll;
}

Extent extent_of(const Job& job) {
  Schedule schedule(job);
  int64_t end = 0;
  for (int step = 0; step < schedule.steps(); ++step)
    end = schedule.next_step(step, 0).collective_ends.back();
  return {schedule.records(), end - job.start_ns};
}

void run_rank(const Job& job, int rank, Observer& observer) {
  Schedule schedule(job);
  Rank work(job, rank, observer);
  for (int step = 0; step < schedule.steps(); ++step)
    work.run_step(step, schedule.next_step(step, rank));
}

}  // namespace training

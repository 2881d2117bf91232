#pragma once

#include <deque>
#include <memory>

#include "agent/counters/planner.h"
#include "agent/host/inspector.h"
#include "agent/probe/layout.h"
#include "common/cuda/counter_names.h"
#include "common/records/batch_builder.h"
#include "kernwire/v1/run.pb.h"

namespace re2 {
class RE2;
}

namespace kernwire::agent {

// What a run with `--counters` measures, settled before its program starts. Not thread-safe.
class CounterRun {
 public:
  struct Counter {
    CounterRecipe recipe;
    Name name;
    bool was_named;
  };

  // Checks the run's counters against the GPUs that `program` will see. Throws UsageError.
  CounterRun(const v1::RunSpec& run, const Inspector& inspector, const fs::path& program);
  ~CounterRun();

  // Why counters seem unavailable, or empty. This is only a forecast: each process tries for
  // itself.
  const std::string& obstacle() const { return obstacle_; }
  const std::deque<Counter>& counters() const { return counters_; }

  void fill(probe::CounterOrder& order) const;
  probe::KernelChoice choose(const std::string& demangled_kernel) const;

 private:
  const v1::CounterRequest request_;
  std::unique_ptr<const re2::RE2> pattern_;
  std::string communication_pattern_;
  std::string obstacle_;
  std::vector<std::string> metrics_;
  std::deque<Counter> counters_;
};

// Whether a kernel may wait for other GPUs, so that replaying it would hang.
bool may_communicate(const std::string& demangled_kernel);

}  // namespace kernwire::agent

#pragma once

#include <map>
#include <unordered_map>

#include "agent/capture/probe_names.h"
#include "agent/counters/counter_run.h"
#include "agent/delivery/outbox.h"
#include "agent/diagnosis/process_evidence.h"

namespace kernwire::agent {

// Turns one process's metrics into rows of counters. A sample is one launch, or several launches
// that each collected a part of the metrics. It is stored as its first launch.
class SampleJoiner {
 public:
  struct Launch {
    GpuWork work;
    SharedName kernel;
    LaunchShape shape;
  };

  SampleJoiner(const CounterRun& run, Outbox& outbox, ProcessEvidence& observed)
      : run_(run), outbox_(outbox), observed_(observed) {}

  void add_metric(const probe::MetricRecord& record, const std::string& metric);
  void add_launch(const probe::MeasuredRecord& record, Launch launch);
  // Stores the samples that still lack parts, with the values that they have.
  void finish();

 private:
  struct Reading {
    probe::MetricState state;
    double value;
  };
  using Readings = std::unordered_map<std::string, Reading>;
  struct Sample {
    Launch first;
    Readings readings;
    int64_t launches_combined = 0;  // 0 if it was not split into parts
  };
  using Samples = std::map<uint32_t, Sample>;

  void store(Samples::iterator sample);

  const CounterRun& run_;
  Outbox& outbox_;
  ProcessEvidence& observed_;
  const Name launches_combined_{kLaunchesCombined};
  uint32_t readings_sample_ = 0;
  Readings readings_;  // of the launch whose record comes next
  Samples samples_;
};

}  // namespace kernwire::agent

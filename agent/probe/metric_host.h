#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "agent/probe/profiler_library.h"

namespace kernwire::probe {

// CUPTI's knowledge of one chip's metrics, which needs no GPU. Throws ProfilerFailure.
class MetricHost {
 public:
  // `availability` is a GPU's image of the counters that it offers. It must outlive this.
  MetricHost(const ProfilerLibrary& cupti, const std::string& chip,
             const uint8_t* availability = nullptr);
  MetricHost(const MetricHost&) = delete;
  ~MetricHost();

  void* handle() const { return host_; }

 private:
  const ProfilerLibrary& cupti_;
  void* host_;
};

// How a chip is to collect some metrics. Throws ProfilerFailure.
class Schedule {
 public:
  // Leaves out each metric that the chip refuses, unless it refuses them all.
  Schedule(const ProfilerLibrary& cupti, const std::string& chip, std::vector<std::string> metrics,
           const uint8_t* availability = nullptr);

  const std::vector<const char*>& metrics() const { return pointers_; }
  const std::vector<uint8_t>& config() const { return config_; }
  size_t passes() const { return passes_; }
  // The metrics' values for the first range in a counter data image.
  std::vector<double> evaluate(const std::vector<uint8_t>& data) const;

 private:
  void configure(const std::string& chip, const uint8_t* availability,
                 std::span<const char* const> metrics);

  const ProfilerLibrary& cupti_;
  const std::vector<std::string> names_;
  std::vector<const char*> pointers_;
  std::unique_ptr<MetricHost> host_;
  std::vector<uint8_t> config_;
  size_t passes_ = 0;
};

}  // namespace kernwire::probe

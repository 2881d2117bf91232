#pragma once

#include <cuda.h>

#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <string>

namespace kernwire::probe {

// The samples that still wait for launches to give them their later parts; see SplitSchedule.
// Not thread-safe.
class OpenSamples {
 public:
  // What a sample's launches have in common.
  struct Key {
    auto operator<=>(const Key&) const = default;

    std::string kernel;
    CUdevice device = 0;
    std::array<uint32_t, 3> grid{};
    std::array<uint32_t, 3> block{};
    uint32_t shared_bytes = 0;
  };

  // The part that such a launch is to collect. 0 if no sample waits for one.
  uint32_t next_part(const Key& key) const {
    const auto found = samples_.find(key);
    return found == samples_.end() ? 0 : found->second.parts_done;
  }

  void open(const Key& key, uint32_t number, double instructions, size_t parts) {
    if (parts > 1 && samples_.size() < kMostOpen) samples_[key] = {number, instructions};
  }

  // The number of the sample that this launch joins. Empty if the launch did different work from
  // the sample's first launch.
  std::optional<uint32_t> extend(const Key& key, double instructions, size_t parts) {
    Sample& sample = samples_.at(key);
    std::optional<uint32_t> number;
    if (std::abs(instructions - sample.instructions) <= kTolerance * sample.instructions) {
      number = sample.number;
      ++sample.parts_done;
      sample.misfits_in_a_row = 0;
    } else {
      ++sample.misfits_in_a_row;
    }
    if (sample.parts_done == parts || sample.misfits_in_a_row == kMostMisfits) samples_.erase(key);
    return number;
  }

 private:
  static constexpr size_t kMostOpen = 4096;
  static constexpr int kMostMisfits = 32;
  // Threads that wait for each other repeat instructions, so equal work gives nearly equal counts.
  static constexpr double kTolerance = 0.02;

  struct Sample {
    uint32_t number = 0;
    double instructions = 0;
    uint32_t parts_done = 1;
    int misfits_in_a_row = 0;
  };

  std::map<Key, Sample> samples_;
};

}  // namespace kernwire::probe

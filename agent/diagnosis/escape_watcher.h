#pragma once

#include <set>

#include "agent/capture/recorder.h"

namespace kernwire::agent {

// Catches processes of the run that have the CUDA driver loaded but have lost the variables that
// load the probe. It samples, so it can miss one that lives only briefly.
class EscapeWatcher {
 public:
  EscapeWatcher(Recorder& recorder, Outbox& outbox, fs::path probe)
      : recorder_(recorder), outbox_(outbox), probe_(std::move(probe)) {}

  // Often at first, then once a second.
  bool is_due(int64_t now);
  void look_at(const std::vector<pid_t>& tree);
  bool found_any() const { return !found_.empty(); }

 private:
  Recorder& recorder_;
  Outbox& outbox_;
  const fs::path probe_;
  int64_t period_ = 0;
  int64_t next_look_ = 0;
  std::set<pid_t> found_;
};

}  // namespace kernwire::agent

#pragma once

#include <set>

#include "agent/capture/recorder.h"

namespace kernwire::agent {

// Finds the processes of a run that use CUDA or NVTX but have no probe. Most processes that can't
// load the probe report that themselves. The others are found by polling, which can miss a
// short-lived one.
class EscapeWatcher {
 public:
  EscapeWatcher(Recorder& recorder, Outbox& outbox, fs::path entry, fs::path last_words)
      : recorder_(recorder),
        outbox_(outbox),
        entry_(std::move(entry)),
        last_words_(std::move(last_words)) {}

  // Often at first, then once a second.
  bool is_due(int64_t now);
  void look_at(const std::vector<pid_t>& tree);
  // See agent/probe/last_word.h.
  void read_last_words();
  bool found_any() const { return !found_.empty(); }

 private:
  void look_at_limits(pid_t pid, const fs::path& proc);

  Recorder& recorder_;
  Outbox& outbox_;
  const fs::path entry_;
  const fs::path last_words_;
  int64_t period_ = 0;
  int64_t next_look_ = 0;
  std::set<pid_t> found_;
};

}  // namespace kernwire::agent

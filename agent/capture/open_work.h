#pragma once

#include <vector>

#include "agent/capture/probe_names.h"
#include "agent/delivery/outbox.h"
#include "agent/probe/layout.h"

namespace kernwire::agent {

// Lists what one process has begun and not ended. A range or a kernel is stored only once it ends,
// so without this a hang would leave no sign while it lasts.
class OpenWorkLister {
 public:
  static constexpr size_t kMostRanges = 100;

  OpenWorkLister(Outbox& outbox, int64_t process) : outbox_(outbox), process_(process) {}

  // Adds one row of the probe's list of unfinished GPU work, or the mark that ends the list.
  // `device` is the GPU's number on the host.
  void add(const probe::OpenWorkRecord& record, const std::string& name, int64_t device);
  bool is_due(int64_t now) const { return now >= next_at_; }
  // Lists these ranges, and the GPU work too if `with_gpu_work`.
  void list(std::vector<v1::OpenWork> ranges, bool with_gpu_work, int64_t now);

 private:
  Outbox& outbox_;
  const int64_t process_;
  std::vector<v1::OpenWork> gpu_work_;
  std::vector<v1::OpenWork> arriving_;
  std::string listed_;  // serialised
  int64_t listing_ = 0;
  int64_t listed_at_ = 0;
  int64_t next_at_ = 0;
};

}  // namespace kernwire::agent

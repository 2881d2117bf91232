#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "common/import/formats/spilled.h"
#include "common/records/batch_builder.h"

namespace kernwire::readers {

struct Sync {
  GpuWork work;
  const Name* kind = nullptr;
  int64_t event = kNull;
  WaitedEvent waited;
};

// CUPTI gives cudaEventQuery and cudaStreamQuery the same record as a wait, and only the call tells
// them apart. A file may list either first, so this holds syncs back, on disk once there are many.
class PollFilter {
 public:
  void add_call(std::string_view name, int64_t process, int64_t correlation, Span span);
  // Its kind must outlive this.
  void add_sync(const Sync& sync) { syncs_.add(sync); }
  // Gives back the syncs that no poll made, in their order.
  void drain(const std::function<void(const Sync&)>& consume);

 private:
  using Key = std::pair<int64_t, int64_t>;  // process and correlation
  struct Poll {
    Key key;
    Span span;
  };

  bool is_from_poll(const GpuWork& work) const;

  std::vector<Poll> polls_;
  SpilledList<Sync> syncs_;
};

}  // namespace kernwire::readers

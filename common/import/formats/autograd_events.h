#pragma once

#include <map>
#include <vector>

#include "common/import/formats/kineto_gpu.h"

namespace kernwire::readers {

// The traces of torch.autograd.profiler.profile(use_cuda=True), from before Kineto. They have no
// kernels, but say when the GPU began and ended each operator. An operator's time there, less that
// of the operators inside it, is stored as its kernel.
class AutogradEvents {
 public:
  AutogradEvents(SourceWriter& writer, int64_t process) : writer_(writer), process_(process) {}

  // Returns false for another writer's event, and for a host event, whose category it may set.
  bool take(KinetoEvent& event);
  void finish();

 private:
  struct Operator {
    int64_t device;
    Span span;
    const Name* name;
    int64_t correlation = kNull;
  };
  struct Call {
    int64_t start;
    int64_t thread;
  };

  void add_launch(Operator& op, int64_t correlation);
  void add_own_time(const Operator& op, Span span);

  SourceWriter& writer_;
  const int64_t process_;
  std::vector<Operator> operators_;
  // An arrow leads from each call on the host to its operator's start on the GPU.
  std::map<int64_t, Call> arrow_starts_;                                             // by id
  std::multimap<std::tuple<int64_t, int64_t, const Name*>, int64_t> arrows_by_end_;  // GPU and time
};

}  // namespace kernwire::readers

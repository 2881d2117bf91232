#pragma once

#include <deque>
#include <map>

#include "common/import/formats/kineto_gpu.h"
#include "common/import/formats/xla_tracks.h"

namespace kernwire::readers {

// The GPU work in the traces of JAX and TensorFlow, and in TensorFlow's older timelines. Only the
// name of its track says what an event is. The name may come later, so events wait for the end.
class XlaEvents {
 public:
  XlaEvents(SourceWriter& writer, int64_t process) : writer_(writer), process_(process) {}

  // Returns false for an event that is not of these kinds, or that other readers need too.
  bool take(const KinetoEvent& event);
  void finish();

 private:
  enum class Details : uint8_t { kNone, kKernel, kMemcpy, kMemset, kNoWork };
  struct Event {
    int64_t pid;
    int64_t tid;
    Span span;
    int64_t correlation;
    const Name* name;
    const Name* details;  // such as "regs:16 grid:64,1,1"; never null
    Details kind;
  };
  struct Track {
    XlaTrack meaning;
    std::string name;
  };

  void add_name(const KinetoEvent& event);
  const Track& track_of(int64_t pid) const;
  void add_on_device(const Event& event, int64_t device);
  void add_on_host(const Event& event);
  void add_work(const Event& event, int64_t device, int64_t stream);
  void add_timeline_work();

  SourceWriter& writer_;
  const int64_t process_;
  std::deque<Event> events_;
  std::map<int64_t, Track> tracks_;                                  // by pid
  std::map<std::pair<int64_t, int64_t>, std::string> thread_names_;  // by pid and tid
  std::map<std::pair<int64_t, int64_t>, int64_t> host_threads_;
  int64_t scheduled_on_gpu_ = 0;
};

}  // namespace kernwire::readers

#pragma once

#include <map>
#include <set>
#include <vector>

#include "cli/formats/kineto_gpu.h"
#include "cli/formats/kineto_memory.h"

namespace kernwire::cli {

// Turns a trace's events into records. A trace is of one process: its GPU events do not name one.
class KinetoEvents {
 public:
  explicit KinetoEvents(SourceWriter& writer);

  int64_t process() const { return process_; }
  void add(const JsonValue& object);
  void set_base_time(int64_t nanoseconds) { base_time_ = nanoseconds; }
  void finish();

 private:
  void add_complete(const KinetoEvent& event);
  void add_api_call(const KinetoEvent& event);
  void add_instant(const KinetoEvent& event);
  void add_samples(const KinetoEvent& event);
  void add_metadata(const KinetoEvent& event);
  void end_range(const KinetoEvent& event);
  GpuWork on_gpu(const KinetoEvent& event);
  ThreadKey thread_of(const KinetoEvent& event);
  Range range_of(const KinetoEvent& event);

  SourceWriter& writer_;
  const int64_t process_;
  const Name* const operator_ = writer_.name("operator");
  const Name* const annotation_ = writer_.name("annotation");
  const Name* const python_ = writer_.name("python");
  KinetoMemory memory_{writer_};

  int64_t base_time_ = 0;
  int64_t latest_start_ = 0;
  int64_t pid_ = kNull;
  int64_t calling_pid_ = kNull;
  int64_t measured_launches_ = 0;
  int64_t unknown_events_ = 0;
  std::set<int64_t> devices_;
  std::map<const Name*, int64_t> threads_without_number_;
  std::map<int64_t, std::vector<Range>> begun_;  // by thread
  // By pid and thread, with kNull for the process's own. Which pid is the host's shows later.
  std::map<std::pair<int64_t, int64_t>, const Name*> track_names_;
};

}  // namespace kernwire::cli

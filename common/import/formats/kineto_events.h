#pragma once

#include <map>
#include <set>
#include <vector>

#include "common/import/formats/kineto_gpu.h"
#include "common/import/formats/kineto_memory.h"
#include "common/import/formats/kineto_stacks.h"

namespace kernwire::readers {

KinetoEvent kineto_event_of(const JsonValue& object);

// Turns one process's events into records.
class KinetoEvents {
 public:
  KinetoEvents(SourceWriter& writer, KinetoStacks& stacks, int64_t process)
      : writer_(writer), stacks_(stacks), process_(process) {}

  int64_t process() const { return process_; }
  void add(const KinetoEvent& event);
  void finish();

 private:
  void add_complete(const KinetoEvent& event);
  void add_api_call(const KinetoEvent& event);
  void add_range(const KinetoEvent& event);
  void add_instant(const KinetoEvent& event);
  void add_samples(const KinetoEvent& event);
  void add_metadata(const KinetoEvent& event);
  void end_range(const KinetoEvent& event);
  GpuWork on_gpu(const KinetoEvent& event);
  ThreadKey thread_of(const KinetoEvent& event);
  Range range_of(const KinetoEvent& event);

  SourceWriter& writer_;
  KinetoStacks& stacks_;
  const int64_t process_;
  const Name* const operator_ = writer_.name("operator");
  const Name* const annotation_ = writer_.name("annotation");
  const Name* const python_ = writer_.name("python");
  KinetoMemory memory_{writer_};

  int64_t pid_ = kNull;
  int64_t calling_pid_ = kNull;
  int64_t measured_launches_ = 0;
  int64_t unknown_events_ = 0;
  std::set<int64_t> devices_;
  std::map<const Name*, int64_t> threads_without_number_;
  std::map<int64_t, std::vector<Range>> begun_;  // by thread
  // By pid and thread; kNull is the process's own name. The host's pid is known only later.
  std::map<std::pair<int64_t, int64_t>, const Name*> track_names_;
};

}  // namespace kernwire::readers

#pragma once

#include <deque>
#include <map>

#include "agent/capture/probe_request.h"
#include "agent/capture/traced_process.h"
#include "agent/host/cupti_finder.h"
#include "agent/host/inspector.h"
#include "common/launch/launchers.h"

namespace kernwire::agent {

// All the processes of one run: numbers them, gives each probe its memory, and drains them into
// the outbox. Not thread-safe.
class Recorder {
 public:
  Recorder(Outbox& outbox, const v1::RunSpec& run, const Inspector& inspector);

  bool wants_counters() const { return run_.counters().names_size() > 0; }
  // Call it before the program starts, if counters are wanted. Throws UsageError.
  const CounterRun& plan_counters(const fs::path& program);
  probe::KernelChoice choose_kernel(int64_t pid, const std::string& mangled_name);

  // The program that we started is listed even if no probe ever loads in it.
  void add_program(int64_t pid, const std::vector<std::string>& argv,
                   const Environment& environment, int64_t start);
  // Lists a process that we saw running without the probe. Returns its ordinal.
  int64_t add_unprobed(int64_t pid, const std::vector<std::string>& argv);

  struct Registration {
    int64_t process = 0;
    UniqueFd memory;  // not open if the process can't be recorded
  };
  Registration register_probe(const ProbeRequest& request);
  // Call when a probe gave up waiting before we could send it its shared memory.
  void on_answer_missed(int64_t pid);
  void on_probe_gave_up(int64_t process, const std::string& why);
  // `pid` is the agent of a run inside this one.
  void on_nested_run(int64_t pid);
  void on_socket_closed(int64_t process);
  void on_cupti_search(int64_t pid, const CuptiChoice& choice);
  void on_child_exit(int64_t pid, int wait_status);

  // True if more is waiting.
  bool drain();
  void trim_memory();
  void set_recording(bool recording);
  // Whether any process, or every process, has yet to switch tracing on after set_recording(true).
  bool any_is_starting() const;
  bool all_are_starting() const;
  void request_flush();
  bool flush_pending() const;
  // Ends every process, alive or not.
  void finish();

  // The process that names the frames of stacks, or 0. It is no part of the program.
  pid_t helper() const { return symbols_.helper(); }
  bool has_live_probes() const { return !live_.empty(); }
  bool has_probe_in(int64_t pid) const;
  bool any_probe_loaded() const;
  // Whether --ranks left out a process that loaded the probe.
  bool skipped_a_rank() const { return skipped_a_rank_; }
  // Whether a note says that a process went unrecorded.
  bool missed_a_process() const { return missed_a_process_; }
  std::vector<const ProcessEvidence*> by_process() const;

  struct GpuUser {
    int64_t process;
    int64_t device;
    std::string uuid;
    bool is_recorded;
  };
  // Each live process, with each GPU on which it has made a context.
  std::vector<GpuUser> gpu_users() const;

 private:
  struct Known {
    void set_place(const Place& found);

    ProcessEvidence observed;
    v1::Process fact;
    Place place;
    bool is_listed = true;
  };
  struct Live {
    std::unique_ptr<TracedProcess> traced;
    bool socket_closed = false;
  };

  Known& add_process(int64_t pid, const std::vector<std::string>& argv, int64_t start);
  Known* latest_with(int64_t pid);
  bool wants(const Place& place) const;
  void renumber_relatives(int64_t pid, const Place& place);
  void note_restart(const Known& worker, const Environment& environment);
  size_t memory_for_next_probe() const;
  int64_t number_device(const std::string& uuid, int64_t ordinal, const std::string& visible);
  void end_process(Known& known, TracedProcess& traced);
  void publish(Known& known);

  Outbox& outbox_;
  const v1::RunSpec& run_;
  const Inspector& inspector_;
  std::optional<CounterRun> counters_;
  SymbolFinder symbols_{inspector_};
  bool recording_;
  bool skipped_a_rank_ = false;
  bool missed_a_process_ = false;
  Ancestry ancestry_;  // of the program, as we started it
  Place program_place_;
  std::deque<Known> known_;  // by ordinal, from 1
  std::map<int64_t, int64_t> latest_by_pid_;
  std::map<int64_t, Live> live_;
  std::optional<std::vector<v1::Gpu>> gpus_;
};

}  // namespace kernwire::agent

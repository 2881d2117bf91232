#include "agent/capture/recorder.h"

#include <sys/wait.h>

#include <algorithm>

#include "agent/diagnosis/process_notes.h"
#include "agent/diagnosis/stack_notes.h"
#include "agent/host/process_tree.h"
#include "agent/host/run_clock.h"
#include "common/cuda/kernel_names.h"
#include "common/os/clock.h"
#include "common/os/resource_limits.h"
#include "common/text/text.h"
#include "common/values/rank_list.h"

namespace kernwire::agent {
namespace {

// Address space. Pages are used only while the agent lags behind the program.
constexpr size_t kDefaultMemoryBytes = 256 << 20;
// Once a run's processes have this much between them, later ones get the small size.
constexpr size_t kRunMemoryBytes = size_t{4} << 30;
constexpr size_t kSmallMemoryBytes = 8 << 20;
constexpr size_t kLeastMemoryBytes = 256 << 10;
constexpr size_t kMaxLiveProbes = 4096;
// For the spool, and for finding a CUPTI for the processes that we have.
constexpr int64_t kSpareDescriptors = 8;
constexpr size_t kMaxCommandBytes = 8192;

}  // namespace

void Recorder::Known::set_place(const Place& found) {
  place = found;
  place.rank ? fact.set_rank(*place.rank) : fact.clear_rank();
  place.world_size ? fact.set_world_size(*place.world_size) : fact.clear_world_size();
}

Recorder::Recorder(Outbox& outbox, const v1::RunSpec& run, const Inspector& inspector)
    : outbox_(outbox),
      run_(run),
      inspector_(inspector),
      recording_(!run.paused() && run.delay_ns() == 0) {}

const CounterRun& Recorder::plan_counters(const fs::path& program) {
  return counters_.emplace(run_, inspector_, program);
}

probe::KernelChoice Recorder::choose_kernel(int64_t pid, const std::string& mangled_name) {
  using enum probe::KernelChoice;
  const std::string name = valid_utf8(demangle(mangled_name));
  const probe::KernelChoice choice = counters_ ? counters_->choose(name) : kUnmatched;
  if (Known* known = latest_with(pid); known != nullptr && choice != kChosen) {
    CounterEvidence& observed = known->observed.counters;
    (choice == kUnmatched ? observed.unmatched : observed.communicating)
        .add(short_kernel_name(name));
  }
  return choice;
}

Recorder::Known& Recorder::add_process(int64_t pid, const std::vector<std::string>& argv,
                                       int64_t start) {
  Known& known = known_.emplace_back();
  known.observed.process = static_cast<int64_t>(known_.size());
  known.observed.pid = pid;
  known.fact.set_process(known.observed.process);
  known.fact.set_pid(pid);
  known.fact.set_command(valid_utf8(shell_join(argv).substr(0, kMaxCommandBytes)));
  known.fact.set_start_ns(start);
  latest_by_pid_[pid] = known.observed.process;
  return known;
}

Recorder::Known* Recorder::latest_with(int64_t pid) {
  const auto found = latest_by_pid_.find(pid);
  return found == latest_by_pid_.end() ? nullptr : &known_[found->second - 1];
}

void Recorder::add_program(int64_t pid, const std::vector<std::string>& argv,
                           const Environment& environment, int64_t start) {
  Known& known = add_process(pid, argv, start);
  ancestry_ = Ancestry::of(getpid(), environment);
  program_place_ = Place::of(ancestry_);
  if (program_place_.rank) known.fact.set_rank(*program_place_.rank);
  known.is_listed = !program_place_.rank || wants(program_place_);
  publish(known);
}

bool Recorder::wants(const Place& place) const {
  return run_.ranks().empty() || place.may_be_among(RankList::parse(run_.ranks()));
}

// Corrects the ranks of the process's parent and siblings, from what its own place in the job
// shows.
void Recorder::renumber_relatives(int64_t pid, const Place& place) {
  const auto renumber = [this](Known& known, const Place& right) {
    known.set_place(right);
    publish(known);
  };
  if (Known* first = place.first ? latest_with(place.first->pid) : nullptr;
      first != nullptr && first->observed.probe_loaded) {
    renumber(*first, {.rank = place.first->rank, .world_size = place.world_size});
  }
  // An earlier child may have been numbered while only some of its node's processes existed.
  for (Known& sibling : known_) {
    if (!place.first) break;
    if (!sibling.place.first || sibling.place.first->pid != place.first->pid) continue;
    const int64_t shift = place.first->rank - sibling.place.first->rank;
    if (shift <= 0) continue;
    Place right = sibling.place;
    right.rank = right.rank.value_or(0) + shift;
    right.first = place.first;
    renumber(sibling, right);
  }
  // The program has started ranks of its own, so it is a launcher and not a rank.
  if (known_.empty() || !place.rank || place.rank == program_place_.rank) return;
  Known& program = known_.front();
  if (program.fact.has_rank() && program.observed.pid != pid && !program.observed.probe_loaded)
    renumber(program, {});
}

void Recorder::note_restart(const Known& worker, const Environment& environment) {
  if (!worker.place.rank || !number_in(environment, "TORCHELASTIC_RESTART_COUNT", 1)) return;
  const bool had_that_rank = std::ranges::any_of(known_, [&](const Known& other) {
    return &other != &worker && other.place.rank == worker.place.rank;
  });
  if (had_that_rank) outbox_.add_note(restarted_workers_note());
}

int64_t Recorder::add_unprobed(int64_t pid, const std::vector<std::string>& argv) {
  Known* known = latest_with(pid);
  if (known == nullptr || known->observed.probe_loaded)
    known = &add_process(pid, argv, run_time_ns());
  known->is_listed = true;
  publish(*known);
  return known->observed.process;
}

size_t Recorder::memory_for_next_probe() const {
  // We map the memory of every process ourselves, so under `ulimit -v` many must fit. It is a file,
  // too, which `ulimit -f` limits.
  const size_t usual =
      std::clamp<size_t>(std::min(address_space_limit() / 16, file_size_limit() / 2),
                         kLeastMemoryBytes, kDefaultMemoryBytes);
  const size_t wanted = run_.buffer_bytes() != 0 ? run_.buffer_bytes() : usual;
  const size_t plenty = std::min<size_t>(std::max(kRunMemoryBytes, 16 * wanted),
                                         std::max<size_t>(wanted, address_space_limit() / 4));
  const bool crowded = (live_.size() + 1) * wanted > plenty;
  return crowded ? std::min(wanted, kSmallMemoryBytes) : wanted;
}

Recorder::Registration Recorder::register_probe(const ProbeRequest& request) {
  const Place place =
      Place::of(Ancestry::of(static_cast<pid_t>(request.pid), request.environment, ancestry_));
  renumber_relatives(request.pid, place);
  // With no memory, its probe stays quiet and never loads CUPTI.
  if (!wants(place)) {
    skipped_a_rank_ = true;
    return {};
  }
  std::unique_ptr<ProbeMemory> memory;
  UniqueFd for_probe;
  try {
    if (live_.size() >= kMaxLiveProbes || std::ssize(known_) + 1 >= kProcessesPerSource) {
      throw Error(ErrorCode::kExhausted, "the run has too many processes");
    }
    memory = std::make_unique<ProbeMemory>(memory_for_next_probe(), run_, recording_);
    for_probe = memory->open_for_probe();
    if (!for_probe || descriptors_above(for_probe.get()) < kSpareDescriptors) {
      throw Error(ErrorCode::kExhausted,
                  "the agent is short of open files: " + limit_to_raise(EMFILE));
    }
  } catch (const Error& error) {
    outbox_.count_loss(0, "process_refused", 1);
    outbox_.add_note(refused_process_note(request.pid, error.what()));
    missed_a_process_ = true;
    return {};
  }

  // An entry that no probe has claimed is this process, or a wrapper that became it by exec.
  Known* known = latest_with(request.pid);
  if (known == nullptr || known->observed.probe_loaded) {
    known = &add_process(request.pid, request.argv, run_time_ns());
  } else if (!request.argv.empty()) {
    known->fact.set_command(valid_utf8(shell_join(request.argv).substr(0, kMaxCommandBytes)));
  }
  ProcessEvidence& observed = known->observed;
  observed.probe_loaded = true;
  known->is_listed = true;
  known->set_place(place);
  note_restart(*known, request.environment);
  const std::string visible = request.environment.get("CUDA_VISIBLE_DEVICES");
  if (request.environment.has("CUDA_VISIBLE_DEVICES")) observed.visible_devices = visible;

  if (const auto note = unmet_log_note(run_, inspector_.environment(), request.environment))
    outbox_.add_note(*note);

  Registration registration{observed.process, std::move(for_probe)};
  const bool has_capture = run_.capture_profiler_api() || run_.capture_nvtx_size() > 0;
  live_[observed.process].traced = std::make_unique<TracedProcess>(
      std::move(memory), outbox_, observed,
      Windows(outbox_, observed.process, known->fact.start_ns(), recording_, has_capture),
      [this, visible](const std::string& uuid, int64_t ordinal) {
        return number_device(uuid, ordinal, visible);
      });
  if (run_.stacks()) live_[observed.process].traced->name_stacks_with(symbols_);
  if (counters_) {
    observed.counters.request = &run_.counters();
    live_[observed.process].traced->measure(*counters_);
  }
  publish(*known);
  return registration;
}

int64_t Recorder::number_device(const std::string& uuid, int64_t ordinal,
                                const std::string& visible) {
  if (!gpus_) gpus_ = inspector_.list_gpus();
  for (const v1::Gpu& gpu : *gpus_) {
    if (gpu.uuid() == uuid) return gpu.device();
  }
  // Without NVML, CUDA's own order is the best that we have.
  const std::vector<std::string> listed = split(visible, ',');
  if (ordinal >= std::ssize(listed)) return ordinal;
  return std::max<int64_t>(0, parse_integer(trim(listed[ordinal])).value_or(ordinal));
}

void Recorder::on_answer_missed(int64_t pid) {
  // A process that was killed meanwhile has lost nothing.
  if (command_line_of(static_cast<pid_t>(pid)).empty()) return;
  outbox_.add_note(missed_process_note(pid));
  missed_a_process_ = true;
}

void Recorder::on_probe_gave_up(int64_t process, const std::string& why) {
  Known& known = known_[process - 1];
  known.observed.unrecordable = why.substr(0, kMaxCommandBytes);
  missed_a_process_ = true;
  publish(known);
}

void Recorder::on_nested_run(int64_t pid) {
  outbox_.add_note(nested_run_note(pid));
  missed_a_process_ = true;
}

void Recorder::on_socket_closed(int64_t process) {
  if (const auto live = live_.find(process); live != live_.end()) live->second.socket_closed = true;
}

void Recorder::on_cupti_search(int64_t pid, const CuptiChoice& choice) {
  Known* known = latest_with(pid);
  if (known == nullptr) return;
  known->observed.cupti_search = choice;
  publish(*known);
}

void Recorder::on_child_exit(int64_t pid, int wait_status) {
  Known* known = latest_with(pid);
  if (known == nullptr) return;
  latest_by_pid_.erase(pid);
  known->fact.set_exit_code(shell_status(wait_status));
  if (!known->fact.has_end_ns()) known->fact.set_end_ns(run_time_ns());
  if (WIFSIGNALED(wait_status)) known->observed.signal = WTERMSIG(wait_status);
  if (!live_.contains(known->observed.process)) known->observed.ended = true;
  publish(*known);
}

void Recorder::publish(Known& known) {
  if (!known.is_listed) return;
  const ProcessEvidence& observed = known.observed;
  if (!observed.cupti_path.empty()) known.fact.set_cupti_path(observed.cupti_path);
  if (observed.cupti_version > 0) known.fact.set_cupti_version(observed.cupti_version);
  if (observed.driver_version > 0) known.fact.set_driver_version(observed.driver_version);
  *outbox_.facts().add_processes() = known.fact;
  for (const v1::Note& note : diagnose_process(observed)) outbox_.add_note(note);
  outbox_.ship_if_full();
}

void Recorder::end_process(Known& known, TracedProcess& traced) {
  const int64_t now = run_time_ns();
  const bool gone = !traced.memory().probe_has_it_mapped();
  traced.finish(now);
  known.observed.ended = true;
  known.observed.left_running = !gone;
  if (gone && !known.fact.has_end_ns()) known.fact.set_end_ns(now);
  const uint32_t status = traced.memory().header().exit_status;
  if (!known.fact.has_exit_code() && (status & probe::kExited) != 0) {
    known.fact.set_exit_code(status & 0xFF);
  }
  publish(known);
}

bool Recorder::drain() {
  bool more = false;
  for (auto it = live_.begin(); it != live_.end();) {
    TracedProcess& traced = *it->second.traced;
    Known& known = known_[it->first - 1];
    const bool gone = it->second.socket_closed && !traced.memory().probe_has_it_mapped();
    const bool behind = traced.drain();
    more = more || behind;
    if (gone && !behind) {
      end_process(known, traced);
      it = live_.erase(it);
      continue;
    }
    if (traced.take_status_changed()) publish(known);
    ++it;
  }
  symbols_.tick();
  return more;
}

void Recorder::trim_memory() {
  for (auto& [process, live] : live_) live.traced->memory().trim();
}

void Recorder::set_recording(bool recording) {
  // Drain first, since capture ranges that began or ended earlier may still be in the probe's
  // memory.
  drain();
  recording_ = recording;
  for (auto& [process, live] : live_) live.traced->set_recording(recording);
}

bool Recorder::any_is_starting() const {
  return std::ranges::any_of(live_,
                             [](const auto& entry) { return entry.second.traced->is_starting(); });
}

bool Recorder::all_are_starting() const {
  return !live_.empty() && std::ranges::all_of(live_, [](const auto& entry) {
    return entry.second.traced->is_starting();
  });
}

void Recorder::request_flush() {
  for (auto& [process, live] : live_) live.traced->request_flush();
}

bool Recorder::flush_pending() const {
  return std::ranges::any_of(
      live_, [](const auto& entry) { return entry.second.traced->flush_pending(); });
}

void Recorder::finish() {
  for (auto& [process, live] : live_) end_process(known_[process - 1], *live.traced);
  live_.clear();
  symbols_.finish();
  for (const Known& known : known_) {
    if (const auto note = partial_stacks_note(known.observed)) outbox_.add_note(*note);
  }
}

bool Recorder::has_probe_in(int64_t pid) const {
  const auto found = latest_by_pid_.find(pid);
  return found != latest_by_pid_.end() && live_.contains(found->second);
}

bool Recorder::any_probe_loaded() const {
  return skipped_a_rank_ || std::ranges::any_of(known_, [](const Known& known) {
           return known.observed.probe_loaded;
         });
}

std::vector<Recorder::GpuUser> Recorder::gpu_users() const {
  std::vector<GpuUser> users;
  const int64_t now = run_time_ns();
  for (const auto& [process, live] : live_) {
    for (const auto& [ordinal, gpu] : known_[process - 1].observed.gpus) {
      if (!gpu.has_context || gpu.uuid.empty()) continue;
      users.push_back({process, gpu.device, gpu.uuid, live.traced->is_recorded_at(now)});
    }
  }
  return users;
}

std::vector<const ProcessEvidence*> Recorder::by_process() const {
  std::vector<const ProcessEvidence*> all;
  all.reserve(known_.size());
  for (const Known& known : known_) all.push_back(&known.observed);
  return all;
}

}  // namespace kernwire::agent

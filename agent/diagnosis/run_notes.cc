#include "agent/diagnosis/run_notes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "agent/diagnosis/command_notes.h"
#include "agent/diagnosis/counter_notes.h"
#include "agent/diagnosis/process_notes.h"
#include "agent/host/run_clock.h"
#include "common/values/units.h"

namespace kernwire::agent {
namespace {

using enum Severity;

class RunNotes {
 public:
  explicit RunNotes(const RunEvidence& evidence) : evidence_(evidence) {}

  std::vector<v1::Note> all() {
    about_ending();
    about_clock();
    if (evidence_.end.ranks_skipped) {
      about_skipped_ranks();
      if (!any(&ProcessEvidence::probe_loaded)) return notes_;
    }
    const bool range_missed = about_capture_range();
    const bool launches_left_out = about_counters();
    if (total(&ProcessEvidence::kernels) > 0) {
      add(partial_launcher_note(evidence_.program));
      about_trace_level();
    } else if (!any(&ProcessEvidence::cuda_initialised)) {
      about_absent_cuda();
    } else if (!range_missed && !launches_left_out && !explained_by_a_process()) {
      about_idle_cuda();
    }
    if (evidence_.run.pytorch()) about_pytorch();
    return notes_;
  }

 private:
  void add(const NoteKind& kind, const std::string& message) {
    notes_.push_back(make_note(0, kind, message));
  }
  bool add(const std::optional<v1::Note>& note) {
    if (note) notes_.push_back(*note);
    return note.has_value();
  }
  bool any(bool ProcessEvidence::* flag) const {
    return std::ranges::any_of(evidence_.by_process, flag);
  }
  int64_t total(int64_t ProcessEvidence::* count) const {
    int64_t sum = 0;
    for (const ProcessEvidence* observed : evidence_.by_process) sum += observed->*count;
    return sum;
  }

  bool explained_by_a_process() const {
    return std::ranges::any_of(evidence_.by_process, [](const ProcessEvidence* observed) {
      return std::ranges::any_of(diagnose_process(*observed), [](const v1::Note& note) {
        return notes::is_error(note) && !notes::kLaunchesFailed.matches(note);
      });
    });
  }

  void about_ending() {
    const RunEnd& end = evidence_.end;
    if (end.timed_out) {
      add(notes::kTimeout,
          fmt::format("The run reached its --timeout of {} and was ended. The data is kept, and "
                      "`kernwire show` tells what each process was in the middle of.",
                      format_duration(evidence_.run.timeout_ns())));
    } else if (end.cancelled) {
      add(notes::kCancelled,
          "The run was cancelled. The data is kept, and `kernwire show` tells what each process "
          "was in the middle of.");
    } else if (end.stop_signal != 0 && end.exit_code != 0) {
      add(notes::kCancelled,
          fmt::format("The run was asked to stop by signal {} ({}). The data is kept.",
                      end.stop_signal, strsignal(end.stop_signal)));
    }
    if (end.left_running.empty()) return;
    add(notes::kLeftRunning,
        fmt::format("The run ended with {} still running (pid {}). Their later work is not "
                    "recorded; to have it, make the program wait for them.",
                    counted(std::ssize(end.left_running), "process", "processes"),
                    fmt::join(end.left_running, ", ")));
  }

  void about_clock() {
    int64_t step = evidence_.end.largest_clock_step;
    for (const ProcessEvidence* observed : evidence_.by_process) {
      if (std::abs(step) < kLeastClockStep) step = observed->clock_step;
    }
    if (std::abs(step) >= kLeastClockStep) add(clock_stepped_note(step));
  }

  // Worded the same for all of a job's tasks, so that reports show it once.
  void about_skipped_ranks() {
    const v1::RunSpec& run = evidence_.run;
    if (any(&ProcessEvidence::probe_loaded) || run.has_job()) {
      return add(notes::kRanksSkipped,
                 "Ranks other than " + run.ranks() + " ran unrecorded, as --ranks asked.");
    }
    add(notes::kNoKernels,
        "Nothing was recorded, because no process had a rank in --ranks " + run.ranks() +
            ". A process has the rank that its innermost launcher gave it, or else 0.");
  }

  bool about_capture_range() {
    const v1::RunSpec& run = evidence_.run;
    std::vector<std::string> wanted;
    if (run.capture_profiler_api()) wanted.emplace_back("cudaProfilerStart was never called");
    for (const std::string& name : run.capture_nvtx()) {
      wanted.push_back("no NVTX range named '" + name + "' began");
    }
    if (wanted.empty() || any(&ProcessEvidence::capture_entered)) return false;
    if (std::ranges::count(run.legacy_log().options(), "enableonstart 0") > 0 &&
        wanted.size() == 1 && run.capture_profiler_api()) {
      add(notes::kRangeNeverEntered,
          "Nothing was recorded, because cudaProfilerStart was never called. Call it, or take "
          "`enableonstart 0` out of the legacy configuration.");
      return true;
    }
    std::set<std::string> seen;
    for (const ProcessEvidence* observed : evidence_.by_process) {
      seen.insert(observed->ranges_outside_capture.names.begin(),
                  observed->ranges_outside_capture.names.end());
    }
    add(notes::kRangeNeverEntered,
        fmt::format(
            "Nothing was recorded, because {}. {} Correct --capture-range, or leave it out.",
            fmt::join(wanted, " and "),
            seen.empty()
                ? "No NVTX range occurred at all."
                : fmt::format("Ranges that did occur include: {}.", fmt::join(seen, ", "))));
    return true;
  }

  // Whether there was anything to say.
  bool about_counters() {
    const auto notes = diagnose_run_counters(evidence_.run.counters(), evidence_.by_process);
    notes_.insert(notes_.end(), notes.begin(), notes.end());
    return !notes.empty();
  }

  void about_trace_level() {
    if (evidence_.run.trace() != v1::TRACE_KERNELS) return;
    add(notes::kKernelsOnly,
        "Only kernels and NVTX were recorded, as --trace kernels asked. So time in copies reads as "
        "idle, and no kernel is tied to the range that launched it. To record copies and launches "
        "too, leave that option out.");
  }

  void about_pytorch() {
    for (const ProcessEvidence* observed : evidence_.by_process) {
      if (observed->pytorch_failure.empty()) continue;
      return add(notes::kPytorchUnlabelled,
                 fmt::format("--pytorch gave up in pid {}, and the program went on without its "
                             "ranges ({}). Use another PyTorch, or mark the steps with "
                             "torch.cuda.nvtx.",
                             observed->pid, observed->pytorch_failure));
    }
    if (any(&ProcessEvidence::pytorch_labelled)) return;
    add(notes::kPytorchUnlabelled,
        "--pytorch labelled nothing: no module, backward pass, optimizer or DataLoader was seen to "
        "run. If the program uses them, its Python may not have loaded Kernwire's hooks. They need "
        "Python 3.8 or newer, started without -E, -I or -S. A wrapper script may add to "
        "PYTHONPATH, but must not replace it.");
  }

  // False if the driver and a GPU are there, as far as we can tell.
  bool about_driver(Severity severity) {
    std::vector<std::string> overrides;
    for (const ProcessEvidence* observed : evidence_.by_process) {
      if (observed->visible_devices)
        overrides = {"CUDA_VISIBLE_DEVICES=" + *observed->visible_devices};
    }
    const DriverCheck check = evidence_.inspector.check_driver(overrides);
    if (check.verdict == DriverCheck::Verdict::kNoDriver) {
      add(notes::kNoDriver.as(severity),
          fmt::format("This host has no working NVIDIA driver ({}). "
                      "Install the driver; in a container, start it with --gpus all or --nv.",
                      check.detail));
    } else if (check.verdict == DriverCheck::Verdict::kNoGpu) {
      add(notes::kNoGpu.as(severity), "CUDA sees no GPU: " + check.detail);
    }
    return check.verdict == DriverCheck::Verdict::kNoDriver ||
           check.verdict == DriverCheck::Verdict::kNoGpu;
  }

  bool about_missing_libraries() {
    const auto missing = find_missing_libraries(evidence_.program, evidence_.inspector);
    if (!missing) return false;
    add(missing_library_note(*missing));
    const auto is_driver = [](const std::string& name) { return name.starts_with("libcuda.so"); };
    if (std::ranges::any_of(missing->libraries, is_driver)) about_driver(kError);
    return true;
  }

  void about_absent_cuda() {
    constexpr int kLoaderFailure = 127;
    const int status = evidence_.end.exit_code.value_or(0);
    if (status == kLoaderFailure && about_missing_libraries()) return;
    if (evidence_.end.process_missed) return;
    const bool has_ranges = total(&ProcessEvidence::nvtx_events) > 0;
    if (!has_ranges && add(hidden_program_note(evidence_.program))) return;
    if (about_driver(has_ranges ? kInfo : kError)) return;
    add(notes::kCudaUnused.as(has_ranges ? kInfo : kWarning),
        fmt::format("No process that Kernwire could see initialised CUDA. {}",
                    status != 0
                        ? fmt::format("The program ended with status {}, and may have "
                                      "failed first: read its output.",
                                      status)
                        : "Check that the program is built for the GPU and told to use it, "
                          "that no wrapper clears its environment, and that `ulimit -v` and `-n` "
                          "leave room to load the probe."));
  }

  void about_idle_cuda() {
    const v1::RunSpec& run = evidence_.run;
    const int64_t outside = total(&ProcessEvidence::kernels_outside_windows);
    if (!any(&ProcessEvidence::window_opened)) {
      add(notes::kNoKernels,
          run.paused() ? "Recording never began: the run was --paused and `kernwire start` did not "
                         "reach it in time. Start it while the program runs."
                       : "Recording never began: the program ended before --delay had passed. "
                         "Shorten the delay.");
    } else if (!any(&ProcessEvidence::has_context) && about_driver(kError)) {
      return;
    } else if (outside > 0 || !any(&ProcessEvidence::recorded_throughout)) {
      add(notes::kNoKernels.as(kWarning),
          fmt::format("No kernel fell inside the recorded windows ({} seen outside them). {}",
                      counted(outside, "kernel"),
                      run.paused() ? "Give `kernwire start` sooner, or `kernwire pause` later."
                                   : "Widen --delay, --duration or --capture-range."));
    } else if (std::ranges::any_of(evidence_.by_process, [](const ProcessEvidence* observed) {
                 return observed->failed_launches.count > 0;
               })) {
      add(notes::kNoKernels, "Every launch failed. The note launches_failed says why.");
    } else if (run.trace() == v1::TRACE_KERNELS) {
      add(notes::kNoKernels.as(kWarning),
          "CUDA was initialised, but no kernel was recorded. Run it without --trace kernels to "
          "see whether any was launched.");
    } else {
      const bool all_seen =
          any(&ProcessEvidence::flushed_at_exit) && !any(&ProcessEvidence::lost_records);
      add(notes::kNoKernels.as(kWarning),
          fmt::format("CUDA was initialised and {} recorded, but {}",
                      counted(total(&ProcessEvidence::api_calls), "API call was", "API calls were"),
                      all_seen
                          ? "no kernel was launched. Check that the program reaches its GPU code."
                          : "no kernel was recorded. Any kernels that the program launched are "
                            "among the records that the other notes count as lost."));
    }
  }

  const RunEvidence& evidence_;
  std::vector<v1::Note> notes_;
};

}  // namespace

std::vector<v1::Note> diagnose_run(const RunEvidence& evidence) {
  return RunNotes(evidence).all();
}

}  // namespace kernwire::agent

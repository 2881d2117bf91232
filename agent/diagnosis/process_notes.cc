#include "agent/diagnosis/process_notes.h"

#include <fmt/format.h>

#include <csignal>
#include <cstring>

#include "agent/diagnosis/counter_notes.h"
#include "agent/diagnosis/launch_notes.h"
#include "agent/diagnosis/stack_notes.h"
#include "common/values/units.h"

namespace kernwire::agent {
namespace {

using enum Severity;

// CUptiResult values.
constexpr int64_t kInvalidDevice = 2;
constexpr int64_t kNotInitialised = 15;
constexpr int64_t kHardwareBusy = 26;
constexpr int64_t kInsufficientPrivileges = 35;
constexpr int64_t kMultipleSubscribers = 39;
constexpr int64_t kUnknownError = 999;

constexpr const char* kGetCupti =
    "Install the CUPTI that matches the program's CUDA (the toolkit's cuda-cupti package, or "
    "`pip install nvidia-cuda-cupti-cu12`), or name one with --cupti.";

// The limit to blame, judged from the loader's error message. Null if there is none.
const char* limit_behind(std::string_view fault) {
  const auto says = [fault](const char* words) { return fault.find(words) != fault.npos; };
  if (says("Too many open files")) return "ulimit -n";
  const bool lacks_space = says("failed to map segment") || says("cannot map zero-fill") ||
                           says("annot allocate memory");
  return lacks_space ? "ulimit -v" : nullptr;
}

class ProcessNotes {
 public:
  explicit ProcessNotes(const ProcessEvidence& observed) : observed_(observed) {}

  std::vector<v1::Note> all() {
    if (!observed_.unrecordable.empty()) {
      add(notes::kProcessRefused,
          fmt::format("Pid {} was not recorded{}: {}.", observed_.pid,
                      observed_.cuda_initialised ? ", but for NVTX" : "", observed_.unrecordable));
    }
    about_finding_cupti();
    about_cupti_failures();
    if (observed_.ended) {
      about_missing_kernels();
      about_ending();
      about_unfinished_work();
      about_times();
    }
    about_refused_rival();
    if (observed_.allocation_calls.any_failed()) {
      add(notes::kOutOfMemory, observed_.allocation_calls.describe_failures(observed_.pid));
    }
    if (const auto note = failed_launches_note(observed_)) notes_.push_back(*note);
    if (const auto note = partial_stacks_note(observed_)) notes_.push_back(*note);
    std::ranges::move(diagnose_process_counters(observed_), std::back_inserter(notes_));
    return notes_;
  }

 private:
  void add(const NoteKind& kind, const std::string& message) {
    notes_.push_back(make_note(observed_.process, kind, message));
  }

  std::string cupti_in_use() const {
    return fmt::format("CUPTI {} ({})", cupti_release(observed_.cupti_version),
                       observed_.cupti_path);
  }

  void about_finding_cupti() {
    if (const char* limit = limit_behind(observed_.cupti_unloadable)) {
      add(notes::kProcessRefused, fmt::format("Pid {} was not recorded, except for its NVTX calls: "
                                              "it had no room to load CUPTI ({}). Raise `{}`.",
                                              observed_.pid, observed_.cupti_unloadable, limit));
    } else if (!observed_.cupti_unloadable.empty()) {
      add(notes::kCuptiMismatch,
          fmt::format("Pid {} used CUDA, but its CUPTI can't be used: {}. {}", observed_.pid,
                      observed_.cupti_unloadable, kGetCupti));
    }
    if (!observed_.cupti_search || !observed_.cupti_search->path.empty()) return;
    const CuptiChoice& search = *observed_.cupti_search;
    if (search.rejected.empty()) {
      add(notes::kCuptiMissing,
          fmt::format("Pid {} used CUDA, but there is no libcupti to trace it with in {}. {}",
                      observed_.pid, fmt::join(search.searched, ", "), kGetCupti));
    } else {
      add(notes::kCuptiMismatch,
          fmt::format("Pid {} used CUDA, but no libcupti on this host is compatible. {}. {}",
                      observed_.pid, fmt::join(search.rejected, ". "), kGetCupti));
    }
  }

  void about_cupti_failure(const CuptiFailure& failure) {
    const std::string evidence = fmt::format("In pid {}, {}", observed_.pid, failure.text);
    if (failure.result == kMultipleSubscribers || failure.result == kHardwareBusy) {
      add(notes::kOtherProfiler, evidence +
                                     ": another tool holds CUPTI. Run without Nsight, cuda-gdb, "
                                     "compute-sanitizer, torch.profiler or DCGM profiling.");
    } else if (failure.result == kInsufficientPrivileges) {
      add(notes::kCountersDenied,
          evidence +
              ": this GPU allows profiling only to administrators. Run as root, or load "
              "the driver with NVreg_RestrictProfilingToAdminUsers=0.");
    } else if (failure.result == kNotInitialised || failure.result == kUnknownError ||
               failure.result == kInvalidDevice) {
      add(notes::kCuptiMismatch,
          fmt::format("{}, which is how {} fails when it does not fit the {}. Compare it with "
                      "the CUDA version in `nvidia-smi`. {}",
                      evidence, cupti_in_use(), failure.result == kInvalidDevice ? "GPU" : "driver",
                      kGetCupti));
    } else {
      add(notes::kCuptiFailed,
          fmt::format("{}, with {}, so records may be missing. Try another with --cupti.", evidence,
                      cupti_in_use()));
    }
  }

  void about_cupti_failures() {
    if (!observed_.cupti_failures.empty()) about_cupti_failure(observed_.cupti_failures.front());
    if (observed_.cupti_fatal) {
      add(notes::kCuptiFailed,
          fmt::format("In pid {}, {} shut itself down with error {} ({}), so GPU work after that "
                      "is missing. Try another with --cupti.",
                      observed_.pid, cupti_in_use(), observed_.cupti_fatal->result,
                      observed_.cupti_fatal->text));
    } else if (!observed_.taken_over.empty()) {
      add(notes::kOtherProfiler,
          fmt::format(
              "In pid {}, another CUPTI client took over in mid-run ({}), so GPU work from "
              "about then on is missing. torch.profiler does this; turn it off for this run.",
              observed_.pid, observed_.taken_over));
    }
  }

  void about_refused_rival() {
    if (!observed_.refused_rival || !observed_.taken_over.empty()) return;
    const std::string library = fs::path(*observed_.refused_rival).filename();
    const bool is_pytorch = library.starts_with("libtorch") || library.starts_with("libkineto");
    add(notes::kOtherProfiler.as(kWarning),
        fmt::format("In pid {}, {} asked for CUPTI, which serves one tool at a time. This session "
                    "keeps the GPU work, so that profiler's own trace has none. To get its trace, "
                    "run without Kernwire.",
                    observed_.pid,
                    is_pytorch        ? "torch.profiler"
                    : library.empty() ? "another profiler"
                                      : "a profiler in " + library));
  }

  void about_missing_kernels() {
    if (!notes_.empty() || !observed_.flushed_at_exit || observed_.lost_records) return;
    // A counter run leaves launches out, and says which.
    if (observed_.counters.request != nullptr) return;
    const bool comparable = observed_.recorded_throughout && !observed_.captures_graphs;
    const bool none_at_all = observed_.kernels + observed_.kernels_outside_windows == 0;
    if (observed_.kernels >= observed_.launches || (!comparable && !none_at_all)) return;
    const std::string defect = known_cupti_defect(observed_.cupti_version);
    add(notes::kNoKernels.as(none_at_all ? kError : kWarning),
        fmt::format(
            "Pid {} made {}, but {} gave {}. {}It may be too old for this GPU or driver; "
            "try a newer one with --cupti.",
            observed_.pid, counted(observed_.launches, "launch", "launches"), cupti_in_use(),
            counted(observed_.kernels, "kernel record"),
            observed_.captures_graphs
                ? "Launches that are captured into a graph leave no record unless the graph runs. "
                : ""));
    if (!defect.empty()) add(notes::kCuptiMismatch.as(kWarning), defect + " " + kGetCupti);
  }

  void about_ending() {
    const bool unflushed =
        observed_.traced && !observed_.flushed_at_exit && !observed_.left_running;
    if (!observed_.signal && !unflushed) return;
    std::string message =
        observed_.signal
            ? fmt::format("Pid {} was ended by signal {} ({}).", observed_.pid, *observed_.signal,
                          strsignal(*observed_.signal))
            : fmt::format(
                  "Pid {} ended without running its exit handlers: by _exit, exec or a "
                  "signal.",
                  observed_.pid);
    if (observed_.signal == SIGKILL)
      message += " If nobody sent it, look for the OOM killer in `dmesg`.";
    if (observed_.probe_loaded) message += " All its NVTX ranges are kept.";
    if (unflushed && observed_.flushed_on_request) {
      message += " So are its CUDA records, up to the moment when the run was asked to end.";
    } else if (unflushed) {
      message +=
          " CUDA records that CUPTI still held are lost: those of the last 0.1 s, and those in a "
          "buffer with a kernel that was still running.";
    }
    add(notes::kKilled, message);
  }

  void about_unfinished_work() {
    const Sample& work = observed_.unfinished_work;
    const Sample& ranges = observed_.open_ranges;
    if (work.count == 0 && ranges.count == 0) return;
    std::string message = fmt::format("When recording ended, pid {} had", observed_.pid);
    if (ranges.count > 0) {
      message += fmt::format(" {} open ({}){}", counted(ranges.count, "range"),
                             fmt::join(ranges.names, ", "), work.count > 0 ? " and" : "");
    }
    if (work.count > 0) {
      message += fmt::format(" {} unfinished ({})", counted(work.count, "GPU operation"),
                             fmt::join(work.names, ", "));
    }
    add(notes::kUnfinishedWork.as(work.count > 0 ? kWarning : kInfo),
        message +
            ". They have no duration, and are left out of statistics. `kernwire show` "
            "lists them.");
  }

  void about_times() {
    if (observed_.invalid_times == 0) return;
    add(notes::kInvalidTimes,
        fmt::format("{} of pid {} had impossible times (zero, far from the run, or an end before "
                    "the start). They are counted, but left out of statistics. CUPTI may do this "
                    "when GPU memory is full.",
                    counted(observed_.invalid_times, "record"), observed_.pid));
  }

  const ProcessEvidence& observed_;
  std::vector<v1::Note> notes_;
};

}  // namespace

std::vector<v1::Note> diagnose_process(const ProcessEvidence& observed) {
  return ProcessNotes(observed).all();
}

std::optional<v1::Note> unmet_log_note(const v1::RunSpec& run, const Environment& initial,
                                       const Environment& environment) {
  if (run.self_test()) return std::nullopt;
  if (!run.has_legacy_log()) {
    const char* name =
        environment.get("COMPUTE_PROFILE").empty() ? "CUDA_PROFILE" : "COMPUTE_PROFILE";
    if (environment.get(name) != "1") return std::nullopt;
    return make_note(0, notes::kLegacyLogOff,
                     fmt::format("A process had {}=1, but the run began without it, so no legacy "
                                 "log is written. Set it for `kernwire run` itself, or write the "
                                 "log now with `kernwire export --to legacy -o FILE`.",
                                 name));
  }
  std::vector<std::string> late;
  for (const char* family : {"CUDA_PROFILE", "COMPUTE_PROFILE"}) {
    for (const std::string suffix : {"_LOG", "_CSV", "_CONFIG"}) {
      const std::string name = family + suffix;
      if (environment.has(name) && environment.get(name) != initial.get(name)) late.push_back(name);
    }
  }
  if (late.empty()) return std::nullopt;
  return make_note(0, notes::kLegacySettingLate,
                   fmt::format("Setting {} inside the run has no effect, since the legacy log's "
                               "path and form are fixed when it begins. Set such variables for "
                               "`kernwire run` itself. With %p in CUDA_PROFILE_LOG, each process "
                               "gets a log of its own.",
                               fmt::join(late, " or ")));
}

}  // namespace kernwire::agent

#include "agent/diagnosis/counter_notes.h"

#include <cupti_result.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "common/cuda/counter_names.h"
#include "common/text/letter_case.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::agent {
namespace {

using enum Severity;
using namespace probe;

constexpr uint64_t kDefaultLaunches = 3;

constexpr const char* kGetPermission =
    "Run as root or with CAP_SYS_ADMIN (docker run --cap-add SYS_ADMIN), or have the driver loaded "
    "with NVreg_RestrictProfilingToAdminUsers=0.";
constexpr const char* kFreeTheLock =
    "Pause DCGM with `dcgmi profile --pause` or stop dcgm-exporter, and let only one profiled "
    "process use each GPU.";

bool driver_is_admin_only() {
  return read_file("/proc/driver/nvidia/params").value_or("").find("RmProfilingAdminOnly: 1") !=
         std::string::npos;
}

// The note's kind, and what follows the evidence.
std::pair<NoteKind, std::string> explain(int64_t result) {
  const NoteKind& denied = notes::kCountersDenied;
  const NoteKind& unsupported = notes::kCountersUnsupported;
  switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
      return {denied,
              fmt::format("The driver lets only administrators read them (ERR_NVGPUCTRPERM{}). {}",
                          driver_is_admin_only()
                              ? "; /proc/driver/nvidia/params has RmProfilingAdminOnly: 1"
                              : "",
                          kGetPermission)};
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return {denied, "Have the host's administrator set enable_profiling=1 for the vGPU."};
    case CUPTI_ERROR_HARDWARE_BUSY:
      return {denied, fmt::format("Another tool or process, often DCGM, holds the GPU's one lock "
                                  "on them. {}",
                                  kFreeTheLock)};
    case CUPTI_ERROR_API_NOT_IMPLEMENTED:
      return {unsupported,
              "They need CUPTI 12.6 Update 2 or newer. Name one with --cupti, or if the program "
              "loads its own, upgrade that (`pip install -U nvidia-cuda-cupti-cu12`)."};
    case CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_WITH_MPS:
      return {unsupported, "CUPTI has no counters under MPS. Run the program without MPS."};
    case CUPTI_ERROR_NOT_SUPPORTED:
      return {unsupported, "Use another GPU, or a newer CUPTI with --cupti."};
    case CUPTI_ERROR_OUT_OF_MEMORY:
      return {unsupported,
              "To replay a kernel, CUPTI keeps a copy of the GPU's memory. Use a smaller problem, "
              "or a list of counters that takes one pass, such as overview."};
    default:
      return {unsupported,
              fmt::format("DCGM or another profiler may hold the GPU's counters. {} {}If neither "
                          "helps, try another CUPTI with --cupti.",
                          kFreeTheLock,
                          driver_is_admin_only()
                              ? fmt::format("Permission may also be lacking. {} ", kGetPermission)
                              : "")};
  }
}

std::string launches_text(int64_t count) {
  return counted(count, "launch", "launches");
}

class RunTotals {
 public:
  explicit RunTotals(const std::vector<const ProcessEvidence*>& by_process) {
    for (const ProcessEvidence* observed : by_process) {
      const CounterEvidence& counters = observed->counters;
      if (!counters.replaces_trace()) continue;
      for (size_t fate = 0; fate < kLaunchFates; ++fate) launches_[fate] += counters.launches[fate];
      for (const std::string& name : counters.unmatched.names) unmatched_.add(name);
      for (const std::string& name : counters.communicating.names) communicating_.add(name);
    }
  }

  int64_t operator[](LaunchFate fate) const { return launches_[fate]; }

  // What we could not measure, each as a sentence.
  std::vector<std::string> obstacles() const {
    std::vector<std::string> reasons;
    const auto add = [&](LaunchFate fate, const std::string& reason) {
      if (launches_[fate] > 0) reasons.push_back(launches_text(launches_[fate]) + reason);
    };
    add(kCommunication, fmt::format(" of communication kernels ({}), which a replay would hang.",
                                    fmt::join(communicating_.names, ", ")));
    add(kGraph, " of CUDA graphs. Turn graphs off for this run to measure their kernels.");
    add(kGreenContext,
        " in green contexts. CUPTI has no counters for those before 13.3, and Kernwire does not "
        "support that release's. Turn green contexts off for this run to measure their kernels.");
    add(kGpuBusy,
        " that found the GPU still busy with earlier work after a long wait. That work may have "
        "been waiting for them.");
    add(kMeasuringFailed,
        " that CUPTI could not measure or name, or that the agent was too slow to choose.");
    return reasons;
  }

  // What the user's own choice left out.
  std::vector<std::string> exclusions(const v1::CounterRequest& request) const {
    std::vector<std::string> reasons;
    if (launches_[kUnmatched] > 0) {
      reasons.push_back(fmt::format("{} of kernels that --kernel '{}' does not match, such as {}.",
                                    launches_text(launches_[kUnmatched]), request.kernel(),
                                    fmt::join(unmatched_.names, ", ")));
    }
    if (launches_[kOutsideCount] > 0 && request.launch_skip() > 0) {
      reasons.push_back(
          fmt::format("{} within --launch-skip {}, which counts for each kernel. Lower it.",
                      launches_text(launches_[kOutsideCount]), request.launch_skip()));
    }
    return reasons;
  }

 private:
  std::array<int64_t, kLaunchFates> launches_{};
  Sample unmatched_;
  Sample communicating_;
};

std::optional<v1::Note> approximations_note(const v1::CounterRequest& request) {
  std::set<std::string> sentences;
  for (const std::string& name : request.names()) {
    const CounterRecipe* recipe = find_counter_recipe(lower_case(name));
    if (recipe == nullptr || recipe->approximation.empty()) continue;
    sentences.insert(recipe->name + " " + recipe->approximation + ".");
  }
  if (sentences.empty()) return std::nullopt;
  return make_note(0, notes::kCountersApproximate,
                   fmt::format("Some legacy counters are only approximate on today's GPUs. {}",
                               fmt::join(sentences, " ")));
}

std::string gpus_used(const ProcessEvidence& observed) {
  std::set<std::string> names;
  for (const auto& [ordinal, gpu] : observed.gpus) {
    if (gpu.has_context && !gpu.name.empty()) names.insert(gpu.name);
  }
  return names.empty() ? "GPU" : fmt::to_string(fmt::join(names, " or "));
}

std::string tracing_instead(const CounterEvidence& counters) {
  // The launch at which counters failed is counted, and is traced too.
  const int64_t earlier = std::reduce(counters.launches.begin(), counters.launches.end()) - 1;
  if (earlier <= 0) return " Kernels were traced instead.";
  return fmt::format(" Kernels were traced instead, but {} may be missing.",
                     counted(earlier, "earlier launch", "earlier launches"));
}

// Worded the same for all of a job's processes, so that reports show it once.
v1::Note counter_run_note(const ProcessEvidence& observed) {
  const v1::CounterRequest& request = *observed.counters.request;
  const auto count = launches_to_measure(request);
  const std::string sample = fmt::format(
      "{} of each kernel{}{}",
      count ? "up to " + launches_text(static_cast<int64_t>(*count)) : "every launch",
      request.kernel().empty() ? "" : " that matches '" + request.kernel() + "'",
      request.launch_skip() == 0 ? "" : fmt::format(", after its first {}", request.launch_skip()));
  return make_note(
      observed.process, notes::kCounterRun,
      fmt::format("This run has no true timeline. It measured {}, alone on the {}, with counters "
                  "that take {}. "
                  "Only those launches are listed, and their times come from {}. For a timeline, "
                  "run without counters.",
                  sample, gpus_used(observed), counted(observed.counters.passes, "pass", "passes"),
                  kDurationMetric));
}

const char* describe(Sharing sharing) {
  switch (sharing) {
    case Sharing::kHostMemory:
      return "had pinned host memory";
    case Sharing::kManagedMemory:
      return "had managed memory";
    case Sharing::kOtherProcess:
      return "shared GPU memory with another process";
    case Sharing::kOtherGpu:
      return "used a second GPU";
    default:
      return "shared GPU memory with a graphics API or another device";
  }
}

v1::Note combined_launches_note(const ProcessEvidence& observed) {
  return make_note(
      observed.process, notes::kCountersCombined,
      fmt::format(
          "No kernel was replayed once the program {}, since a replay could undo what others write "
          "to that memory. From then on, each kernel's counters were combined from {} of it, which "
          "had the same shape and ran nearly the same number of instructions. The values are "
          "listed under the first of those launches, which also has the counter {}.",
          describe(observed.counters.sharing),
          (observed.counters.parts > 1 ? "up to " : "") + launches_text(observed.counters.parts),
          kLaunchesCombined));
}

std::optional<v1::Note> incomplete_samples_note(const ProcessEvidence& observed) {
  const CounterEvidence& counters = observed.counters;
  std::vector<std::string> sentences;
  if (counters.needing_replay.count > 0) {
    sentences.push_back(fmt::format(
        "These counters take several passes of one launch, so they need a replay: {}. To have "
        "them, run the kernel in a program that has one GPU and no pinned, managed or shared "
        "memory (in PyTorch, pin_memory=False).",
        fmt::join(counters.needing_replay.names, ", ")));
  }
  if (counters.partial_samples.count > 0) {
    sentences.push_back(fmt::format(
        "Some counters are missing for {}, since fewer than {} did the same work. Run more "
        "steps, or ask for fewer counters.",
        fmt::join(counters.partial_samples.names, ", "), launches_text(counters.parts)));
  }
  if (sentences.empty()) return std::nullopt;
  return make_note(
      observed.process,
      notes::kCountersIncomplete.as(counters.named_one_needs_replay ? kError : kWarning),
      fmt::to_string(fmt::join(sentences, " ")));
}

}  // namespace

std::optional<uint64_t> launches_to_measure(const v1::CounterRequest& request) {
  if (request.launch_count() < 0) return std::nullopt;
  return request.launch_count() == 0 ? kDefaultLaunches : request.launch_count();
}

v1::Note refused_counters_note(const std::string& reason) {
  return make_note(0, notes::kCountersUnsupported, "The program was not started: " + reason);
}

v1::Note counter_failure_note(int64_t process, const CuptiFailure& failure) {
  const auto [kind, explanation] = explain(failure.result);
  return make_note(process, kind,
                   fmt::format("Counters can't be collected: {}. {}", failure.text, explanation));
}

std::vector<v1::Note> diagnose_process_counters(const ProcessEvidence& observed) {
  const CounterEvidence& counters = observed.counters;
  std::vector<v1::Note> notes;
  if (counters.request == nullptr) return notes;
  // The note waits until now, since a process that gives up on counters has a true timeline after
  // all.
  if (counters.replaces_trace() &&
      (observed.kernels > 0 || (observed.ended && counters.passes > 0))) {
    notes.push_back(counter_run_note(observed));
  }
  if (counters.replaces_trace() && counters.parts > 0)
    notes.push_back(combined_launches_note(observed));
  if (const auto note = incomplete_samples_note(observed); note && observed.ended)
    notes.push_back(*note);
  if (counters.failure) {
    v1::Note& note = notes.emplace_back(counter_failure_note(observed.process, *counters.failure));
    if (counters.passes > 0 && notes::kCountersUnsupported.matches(note)) {
      note.mutable_message()->append(" The measured kernel may also have faulted.");
    }
    if (counters.traced_instead) note.mutable_message()->append(tracing_instead(counters));
  } else if (counters.missing.count > 0) {
    notes.push_back(make_note(
        observed.process, notes::kCountersUnsupported,
        fmt::format("The GPU and {} gave no value for {}. On a MIG slice, the counters of shared "
                    "units have none, and a cut-down card such as the RTX 5090D lacks some. "
                    "`kernwire counters --plan LIST --cupti PATH` checks a list.",
                    observed.cupti_path, fmt::join(counters.missing.names, ", "))));
  }
  if (observed.ended && !counters.replaying.empty()) {
    notes.push_back(make_note(
        observed.process, notes::kCountersUnfinished,
        fmt::format("Pid {} ended while {} was being measured. If it hung there, that kernel may "
                    "wait for the host, another kernel or another GPU, which a replay prevents. "
                    "Choose other kernels with --kernel.",
                    observed.pid, counters.replaying)));
  }
  return notes;
}

std::vector<v1::Note> diagnose_run_counters(const v1::CounterRequest& request,
                                            const std::vector<const ProcessEvidence*>& by_process) {
  std::vector<v1::Note> notes;
  const RunTotals totals(by_process);
  std::vector<std::string> reasons = totals.obstacles();
  const bool is_empty = totals[kMeasured] == 0;
  if (is_empty) {
    const std::vector<std::string> exclusions = totals.exclusions(request);
    reasons.insert(reasons.begin(), exclusions.begin(), exclusions.end());
  } else if (const auto note = approximations_note(request)) {
    notes.push_back(*note);
  }
  if (reasons.empty()) return notes;
  const bool is_expected =
      totals[kGpuBusy] + totals[kMeasuringFailed] + totals[kGraph] + totals[kGreenContext] == 0;
  const Severity severity = is_empty ? kError : is_expected ? kInfo : kWarning;
  notes.push_back(make_note(
      0, notes::kCountersSkipped.as(severity),
      fmt::format("{}{}", is_empty ? "No kernel was measured. Left out: " : "Not measured: ",
                  fmt::join(reasons, " "))));
  return notes;
}

}  // namespace kernwire::agent

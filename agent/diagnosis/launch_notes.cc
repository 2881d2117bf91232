#include "agent/diagnosis/launch_notes.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/cuda/error_names.h"
#include "common/values/units.h"

namespace kernwire::agent {
namespace {

// The driver and the runtime have the same numbers for these.
const char* advice_on(int64_t code) {
  switch (code) {
    case 1:
    case 9:
      return "Check the sizes of the grid, the block (1,024 threads at most) and the shared "
             "memory.";
    case 98:
    case 209:
      return "Build the program for this GPU's architecture.";
    case 701:
      return "The block needs more registers than a multiprocessor has. Use fewer threads.";
    case 700:
    case 710:
    case 714:
    case 715:
    case 716:
    case 719:
      return "An earlier kernel faulted, which fails every later launch. Find it with "
             "compute-sanitizer.";
    default:
      return "Check each launch's result, as with cudaGetLastError().";
  }
}

}  // namespace

std::string name_of(const CudaError& error) {
  return kernwire::cuda_error_name(error.is_of_runtime, error.code)
      .value_or(fmt::format("CUDA error {}", error.code));
}

std::optional<v1::Note> failed_launches_note(const ProcessEvidence& observed) {
  const FailedLaunches& failed = observed.failed_launches;
  if (failed.count == 0) return std::nullopt;
  std::vector<std::string> causes;
  std::set<std::string> advice;
  for (const auto& [error, kernels] : failed.by_error) {
    if (kernels.count == 0) continue;
    causes.push_back(fmt::format(
        "{} with {} ({})", format_count(kernels.count), name_of(error),
        kernels.names.empty() ? "kernel unknown" : fmt::to_string(fmt::join(kernels.names, ", "))));
    advice.insert(advice_on(error.code));
  }
  return make_note(observed.process, notes::kLaunchesFailed,
                   fmt::format("In pid {}, {} failed, so that work never ran: {}. {}", observed.pid,
                               counted(failed.count, "launch", "launches"), fmt::join(causes, "; "),
                               fmt::join(advice, " ")));
}

}  // namespace kernwire::agent

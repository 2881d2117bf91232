#include "agent/diagnosis/stack_notes.h"

#include <fmt/format.h>

#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::agent {
namespace {

constexpr std::array<const char*, probe::kStacklessCauses> kStacklessReasons = {
    "it was unsafe to read. The thread may have had under 8 KiB of stack left, or been in a fibre "
    "or a signal handler",
    "there was no room for it. Raise --buffer-size, or `ulimit -v`",
    "the process had too many distinct stacks. Record a shorter time, with --duration",
};

}  // namespace

std::optional<v1::Note> partial_stacks_note(const ProcessEvidence& observed) {
  const StackEvidence& stacks = observed.stacks;
  std::vector<std::string> faults;
  if (stacks.lacked_memory) {
    faults.emplace_back(
        "None was recorded, since the process had no memory for that. Raise "
        "`ulimit -v`.");
  }
  if (!stacks.unknown_python.empty()) {
    faults.push_back(fmt::format(
        "They have only native frames, since Kernwire can't read those of Python {}. It reads "
        "CPython 3.9 to 3.14, in the usual builds with a GIL.",
        stacks.unknown_python));
  }
  for (size_t cause = 0; cause < probe::kStacklessCauses; ++cause) {
    if (stacks.stackless_calls.at(cause) == 0) continue;
    faults.push_back(fmt::format("No stack was recorded for {}, since {}.",
                                 counted(stacks.stackless_calls.at(cause), "call"),
                                 kStacklessReasons.at(cause)));
  }
  if (stacks.unread_files.count > 0) {
    faults.push_back(fmt::format(
        "Frames in these files have no names, since the files had been removed or changed, or "
        "could not be read: {}.",
        fmt::join(stacks.unread_files.names, ", ")));
  }
  if (!stacks.naming_failure.empty()) {
    faults.push_back(
        fmt::format("Some native frames have no names, since the process that reads "
                    "symbols {}.",
                    stacks.naming_failure));
  }
  if (faults.empty()) return std::nullopt;
  return make_note(observed.process, notes::kStacksPartial,
                   valid_utf8(fmt::format("The stacks of pid {} are partial. {}", observed.pid,
                                          fmt::join(faults, " "))));
}

}  // namespace kernwire::agent

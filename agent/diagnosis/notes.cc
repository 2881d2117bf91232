#include "agent/diagnosis/notes.h"

#include <fmt/format.h>

#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::agent {
namespace {

constexpr size_t kMaxMessageBytes = 8192;

std::string explain_loss(const std::string& cause, int64_t count) {
  const std::string records = counted(count, "record");
  if (cause == "buffer_full") {
    return records +
           " came faster than the agent could read them; raise --buffer-size, or give "
           "the job a spare core.";
  }
  if (cause == "no_address_space") {
    return records +
           " needed more buffer than the program's address space could spare; raise `ulimit -v`, "
           "or give the job a spare core.";
  }
  if (cause == "cupti_dropped") {
    return "CUPTI itself dropped " + records +
           "; leave it more free GPU memory, or record less "
           "with --capture-range.";
  }
  if (cause == "spool_full") {
    return records +
           " or pieces of output found the spool full; check the collector and the "
           "spool's disk, or raise --spool-size.";
  }
  if (cause == "corrupt") {
    return "Up to " + records +
           " were overwritten in the probe's memory; look for a stray write "
           "in the program.";
  }
  if (cause == "process_refused")
    return counted(count, "process", "processes") + " went unrecorded.";
  return records +
         " could not be recorded (NVTX calls from signal handlers, ranges nested or left "
         "open past the limits, or a CUPTI record that CUPTI could not read).";
}

}  // namespace

v1::Note make_note(int64_t process, const NoteKind& kind, const std::string& message) {
  v1::Note note = kind.make(valid_utf8(std::string_view(message).substr(0, kMaxMessageBytes)));
  if (process != 0) note.set_process(process);
  return note;
}

v1::Note dropped_records_note(const std::map<std::string, int64_t>& by_cause) {
  std::string message = "Totals are too low.";
  for (const auto& [cause, count] : by_cause) message += " " + explain_loss(cause, count);
  return make_note(0, notes::kRecordsDropped, message);
}

v1::Note lost_output_note() {
  return make_note(0, notes::kOutputLost,
                   "Some of the program's output was lost, since the spool's disk was full. Make "
                   "room there, or give the agent another --spool.");
}

v1::Note missed_process_note(int64_t pid) {
  return make_note(0, notes::kProcessRefused,
                   fmt::format("Pid {} was not recorded: it gave up waiting for the agent, which "
                               "may have been stopped or starved. Give the job a spare core.",
                               pid));
}

v1::Note nested_run_note(int64_t pid) {
  return make_note(0, notes::kOtherProfiler,
                   fmt::format("Pid {} is a second `kernwire run` inside this one. Its program is "
                               "recorded in that run's session, and not here. Use only one.",
                               pid));
}

v1::Note restarted_workers_note() {
  return make_note(0, notes::kDuplicateRank,
                   "torchrun restarted its workers, so a rank has a process for each attempt, and "
                   "its totals cover them all. To get a separate session for each attempt, use "
                   "`torchrun --no-python kernwire run -- python SCRIPT`.");
}

v1::Note clock_stepped_note(int64_t step) {
  return make_note(
      0, notes::kClockStepped,
      fmt::format("The system clock was set {} {} during the run. Recorded times go on from the "
                  "clock as it was at the start, so durations are right, but later times differ "
                  "from those in logs.",
                  format_duration(std::abs(step)), step > 0 ? "forward" : "back"));
}

v1::Note refused_process_note(int64_t pid, const std::string& reason) {
  return make_note(0, notes::kProcessRefused,
                   fmt::format("Pid {} was not recorded: {}. Lower --buffer-size, or raise the "
                               "limits that `ulimit -a` shows.",
                               pid, reason));
}

}  // namespace kernwire::agent
